import type { V1Pod } from '@kubernetes/client-node';
import { SYSTEM_NAMESPACE } from '../objects/refs.js';
import { applyPatches } from '../patches/apply.js';
import type { Patch } from '../patches/patch.js';
import { type Component, checkComponentName, commandLine, type HealthEndpoint } from './component.js';
import { sortedByName } from './overrides.js';

/** The value of the class `system-node-critical`. The kubelet needs it before there is an API server to ask. */
const NODE_CRITICAL_PRIORITY = 2_000_001_000;

/** The pod that runs a component. */
export function staticPod(component: Component): V1Pod {
  const {
    name,
    image,
    annotations,
    resources,
    health,
    env = [],
    mounts = [],
    ports = [],
  } = checkComponentName(component);
  const probes = component.probes ?? (health && probesOf(health));
  const volumeMounts = mounts.map(({ name, mountPath, readOnly }) => ({
    name,
    mountPath,
    readOnly: readOnly || undefined,
  }));
  const volumes = sortedByName(mounts).map(({ name, hostPath, pathType = '' }) => ({
    name,
    hostPath: { path: hostPath, type: pathType },
  }));
  const container = {
    name,
    image,
    imagePullPolicy: 'IfNotPresent',
    command: commandLine(component),
    env: unlessEmpty(env),
    ports: unlessEmpty(ports),
    volumeMounts: unlessEmpty(volumeMounts),
    resources,
    startupProbe: probes?.startup,
    livenessProbe: probes?.liveness,
    readinessProbe: probes?.readiness,
  };
  return {
    apiVersion: 'v1',
    kind: 'Pod',
    metadata: { name, namespace: SYSTEM_NAMESPACE, labels: { component: name, tier: 'control-plane' }, annotations },
    spec: {
      containers: [container],
      volumes: unlessEmpty(volumes),
      hostNetwork: true,
      priority: NODE_CRITICAL_PRIORITY,
      priorityClassName: 'system-node-critical',
      securityContext: { seccompProfile: { type: 'RuntimeDefault' } },
    },
    status: {},
  };
}

/** A component's static pod as a node runs it: with its patches. */
export function renderPod(component: Component, patches: readonly Patch[]): V1Pod {
  return applyPatches(component.name, staticPod(component), patches);
}

function probesOf(health: HealthEndpoint): Component['probes'] {
  const url = new URL(health.url);
  const scheme = url.protocol === 'https:' ? 'HTTPS' : 'HTTP';
  const port = Number(url.port) || (scheme === 'HTTPS' ? 443 : 80);
  const httpGet = { scheme, host: url.hostname.replace(/^\[|\]$/g, ''), port, path: url.pathname + url.search };
  return {
    startup: { httpGet, timeoutSeconds: 15, failureThreshold: 24 },
    liveness: { httpGet, timeoutSeconds: 15, failureThreshold: 8 },
  };
}

function unlessEmpty<T>(items: readonly T[]): T[] | undefined {
  return items.length > 0 ? [...items] : undefined;
}
