// What a node's manifests tell, also when some are damaged or gone.

import { posix } from 'node:path';
import type { V1Pod } from '@kubernetes/client-node';
import { messageOf, TkadmError } from '../../base/errors/error.js';
import { isSupported } from '../../base/versions/table.js';
import { tryParseVersion } from '../../base/versions/version.js';
import { tagOf } from '../../model/components/images.js';
import type { ResolvedCluster } from '../../model/config/resolved.js';
import { resolveCluster } from '../../model/documents/resolve.js';
import { manifestPath } from '../../model/paths.js';
import { CONTROL_PLANE_PODS } from '../../node/diagnosis/wait.js';
import { readManifest } from '../../node/stored/cluster-config.js';
import { podFlag } from '../../ports/etcd/access.js';
import type { HostPort } from '../../ports/host/port.js';
import { error, type StatusContext, type StatusProblem } from './check.js';

export type Manifests = Pick<StatusContext, 'pods' | 'damaged'>;

const LOCAL_ETCD = /^https:\/\/(127\.0\.0\.1|\[::1\]):2379$/;
const MEND = 'Correct that in the file.';

export async function readManifests(host: HostPort): Promise<Manifests> {
  const pods = new Map<string, V1Pod>();
  const damaged = new Map<string, StatusProblem>();
  for (const name of CONTROL_PLANE_PODS) {
    const path = manifestPath(name);
    try {
      const pod = await readManifest(host, name);
      if (pod && isUsable(pod)) pods.set(name, pod);
      else if (await host.stat(path))
        damaged.set(name, error(`${path} has no container with an image and a list of strings as its command`, MEND));
    } catch (cause) {
      damaged.set(name, error(messageOf(cause), (cause instanceof TkadmError && cause.hint) || MEND));
    }
  }
  return { pods, damaged };
}

/** A slip of the hand may leave valid YAML of another shape. */
function isUsable(pod: V1Pod): boolean {
  const { image, command, args } = pod.spec?.containers?.[0] ?? {};
  const isWords = (list: unknown): boolean => Array.isArray(list) && list.every((word) => typeof word === 'string');
  return typeof image === 'string' && isWords(command ?? []) && isWords(args ?? []);
}

/** As much of the cluster's config as finding this node's certificates, etcd and version takes. */
export async function clusterFrom(host: HostPort, { pods, damaged }: Manifests): Promise<ResolvedCluster> {
  const api = pods.get('kube-apiserver');
  const tag = api && tagOf(api).replace('_', '+');
  const ca = podFlag(api ?? pods.get('kube-controller-manager'), 'client-ca-file');
  const cluster = resolveCluster({
    kubernetesVersion: tag && tryParseVersion(tag) && isSupported(tag) ? tag : undefined,
    certificatesDir: ca && posix.dirname(ca),
  });
  if (pods.has('etcd') || damaged.has('etcd')) return cluster;
  const servers = podFlag(api, 'etcd-servers');
  // Without the API server's word, a member's certificate shows that etcd belongs here.
  const isLocal = servers ? LOCAL_ETCD.test(servers) : await host.stat(`${cluster.certificatesDir}/etcd/server.crt`);
  return isLocal ? cluster : { ...cluster, etcd: { external: { endpoints: servers?.split(',') ?? [] } } };
}
