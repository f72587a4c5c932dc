import type { ExecutionContext } from 'ava';
import { resolveInit } from '../../../lib/config/resolve.js';
import type { Config, SessionOptions } from '../../../lib/index.js';
import { run } from '../../../lib/workflow/run.js';
import type { Session } from '../../../lib/workflow/session.js';
import { certs, controlPlane, etcd, kubeconfig } from '../../../phases/index.js';
import { imaginaryNode, type NodeDescription } from '../../support/imaginary-node.js';

const FOUND = { hostname: 'cp1', criSocket: 'unix:///run/containerd/containerd.sock', advertiseAddress: '192.0.2.11' };

export const configOf = (given: Config) => resolveInit(given, { ...FOUND, kubernetesVersion: 'v1.34.3' }).config;

/** An imaginary node with the files of a control plane, and a clock that never waits. */
export async function controlPlaneFiles(t: ExecutionContext, config: Config = {}, description?: NodeDescription) {
  const { host } = await imaginaryNode(t, description);
  const cluster = { encryptionAlgorithm: 'ECDSA-P256', ...config.cluster } as const;
  await run([certs, kubeconfig, etcd, controlPlane], { host, config: { ...config, cluster } });
  let skipped = 0;
  const warnings: string[] = [];
  const options: SessionOptions = {
    host,
    clock: {
      now: () => new Date(Date.now() + skipped),
      async sleep(milliseconds) {
        skipped += milliseconds;
      },
    },
    onEvent: (event) => void (event.kind === 'warning' && warnings.push(event.message)),
  };
  return { options, warnings };
}

export function contextOf({ host, cluster, etcd, gate }: Session, config = configOf({})) {
  return { config, host, cluster, etcd, report: gate.report, clock: gate.clock, signal: gate.signal };
}
