import type { V1Probe } from '@kubernetes/client-node';
import { ipFamily, joinHostPort } from '../../base/addresses/address.js';
import type { ResolvedNode } from '../config/resolved.js';
import type { Component } from './component.js';

export const PORT_NAME = 'probe-port';
const PERIOD_SECONDS = 10;

/** Where a component listens for health checks. */
export interface Listener {
  readonly scheme: 'HTTP' | 'HTTPS';
  /** Without one the kubelet asks the pod's address, which is the node's. */
  readonly host?: string;
  readonly port: number;
}

/** The path that each probe asks for. */
interface ProbePaths {
  readonly startup: string;
  readonly liveness: string;
  readonly readiness?: string;
}

/** By wildcard address, the loopback address that reaches it. */
export const WILDCARDS: Readonly<Record<string, string>> = { '0.0.0.0': '127.0.0.1', '::': '::1' };

/** The loopback address in the family of the node's own. */
export function loopbackOf({ localAPIEndpoint }: ResolvedNode): string {
  return ipFamily(localAPIEndpoint.advertiseAddress) === 6 ? '::1' : '127.0.0.1';
}

export function healthUrl({ scheme, host, port }: Required<Listener>, path: string): string {
  return `${scheme.toLowerCase()}://${joinHostPort(WILDCARDS[host] ?? host, port)}${path}`;
}

/** The kubelet's probes of a component, and the port they name. */
export function probing(
  node: ResolvedNode,
  listener: Listener,
  paths: ProbePaths,
): Pick<Component, 'ports' | 'probes'> {
  const probe = (path: string, timing: V1Probe): V1Probe => ({
    httpGet: {
      host: listener.host,
      path,
      port: PORT_NAME,
      scheme: listener.scheme,
    },
    timeoutSeconds: 15,
    ...timing,
  });
  const slow = { initialDelaySeconds: 10, periodSeconds: PERIOD_SECONDS };
  const startupTries = Math.ceil(node.timeouts.controlPlaneComponentHealthCheck / 1000 / PERIOD_SECONDS);
  return {
    ports: [{ name: PORT_NAME, containerPort: listener.port, protocol: 'TCP' }],
    probes: {
      startup: probe(paths.startup, { ...slow, failureThreshold: startupTries || undefined }),
      liveness: probe(paths.liveness, { ...slow, failureThreshold: 8 }),
      readiness: paths.readiness ? probe(paths.readiness, { periodSeconds: 1, failureThreshold: 3 }) : undefined,
    },
  };
}
