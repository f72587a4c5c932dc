import type { ExecutionContext } from 'ava';
import type { Session } from '../../../lib/engine/session.js';
import type { Config, SessionOptions } from '../../../lib/index.js';
import { resolveInit } from '../../../lib/model/documents/resolve.js';
import type { ClusterPort } from '../../../lib/ports/cluster/port.js';
import type { EtcdHealth } from '../../../lib/ports/etcd/members.js';
import { certs, controlPlane, etcd, kubeconfig } from '../../../phases/index.js';
import { run } from '../../../phases/workflows/run/run.js';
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
  return { config, options: {}, host, cluster, etcd, report: gate.report, clock: gate.clock, signal: gate.signal };
}

/** Three etcd members, of which the first is this node's, and so many are healthy. */
export function etcdHealth(healthy: number): EtcdHealth {
  const members = [1, 2, 3].map((number) => ({
    id: `${number}`,
    name: `cp${number}`,
    peerUrls: [`https://192.0.2.1${number}:2380`],
    clientUrls: [],
    isLearner: false,
    isLeader: number === 1,
    isHealthy: number <= healthy,
  }));
  return { members, hasQuorum: healthy > 1, alarms: [] };
}

/** A cluster that has only these ConfigMaps, by name. */
export function clusterWith(configMaps: Record<string, Record<string, string>>): ClusterPort {
  const cluster = {
    get: async ({ name }: { name: string }) => configMaps[name] && { metadata: { name }, data: configMaps[name] },
    using: () => cluster,
  };
  return cluster as unknown as ClusterPort;
}
