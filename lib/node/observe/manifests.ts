// What a node's manifests tell, also when some are damaged or gone.

import type { V1Pod } from '@kubernetes/client-node';
import { TkadmError } from '../../base/errors/error.js';
import { isSupported } from '../../base/versions/table.js';
import { COMPONENT_NAMES } from '../../model/components/catalog.js';
import { podFlag, versionOf } from '../../model/components/pods.js';
import type { ResolvedCluster } from '../../model/config/resolved.js';
import { resolveCluster } from '../../model/documents/resolve.js';
import { mainContainer } from '../../model/objects/containers.js';
import { manifestPath } from '../../model/paths.js';
import { readManifest } from '../../ports/files/manifests.js';
import type { HostPort } from '../../ports/host/port.js';
import type { TolerantReader } from './damage.js';

const LOCAL_ETCD = /^https:\/\/(127\.0\.0\.1|\[::1\]):2379$/;

/** The static pods of the catalog's components, by name. */
export async function observeManifests(host: HostPort, { read }: TolerantReader): Promise<Map<string, V1Pod>> {
  const pods = await Promise.all(COMPONENT_NAMES.map((name) => read(manifestPath(name), usablePod(host, name))));
  return new Map(COMPONENT_NAMES.flatMap((name, index) => (pods[index] ? [[name, pods[index]]] : [])));
}

/** A slip of the hand may leave valid YAML of another shape. */
async function usablePod(host: HostPort, name: string): Promise<V1Pod | undefined> {
  const [pod, path] = [await readManifest(host, name), manifestPath(name)];
  const { image, command, args } = mainContainer(pod) ?? {};
  const isWords = (list: unknown): boolean => Array.isArray(list) && list.every((word) => typeof word === 'string');
  if (typeof image === 'string' && isWords(command ?? []) && isWords(args ?? [])) return pod;
  if (!(await host.stat(path))) return undefined;
  const message = `${path} has no container with an image and a list of strings as its command`;
  throw new TkadmError({ code: 'invalid-yaml', message, hint: 'Correct that in the file.' });
}

/** As much of the cluster's config as finding this node's version, certificates and etcd takes. */
export async function clusterOf(
  manifests: ReadonlyMap<string, V1Pod>,
  hasEtcd: boolean,
  exists: (path: string) => Promise<boolean>,
): Promise<ResolvedCluster> {
  const api = manifests.get('kube-apiserver');
  const version = versionOf(api);
  const volumes = (api ?? manifests.get('kube-controller-manager'))?.spec?.volumes;
  const folder = volumes?.find(({ name }) => name === 'k8s-certs')?.hostPath?.path;
  const cluster = resolveCluster({
    kubernetesVersion: version && isSupported(version) ? version : undefined,
    certificatesDir: folder?.startsWith('/') ? folder : undefined,
  });
  if (hasEtcd) return cluster;
  const servers = podFlag(api, 'etcd-servers');
  // Without the API server's word, a member's certificate shows that etcd belongs here.
  const isLocal = servers ? LOCAL_ETCD.test(servers) : await exists(`${cluster.certificatesDir}/etcd/server.crt`);
  return isLocal ? cluster : { ...cluster, etcd: { external: { endpoints: servers?.split(',') ?? [] } } };
}
