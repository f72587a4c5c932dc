// Where etcd is, and what to show it.

import { posix } from 'node:path';
import type { V1EndpointSlice, V1PodList } from '@kubernetes/client-node';
import { joinHostPort } from '../../base/addresses/address.js';
import { TkadmError } from '../../base/errors/error.js';
import { ETCD_CLIENT_PORT, ETCD_URLS_ANNOTATION } from '../../model/components/etcd.js';
import { initialMembersOf, podFlag } from '../../model/components/pods.js';
import type { ExternalEtcd, ResolvedCluster } from '../../model/config/resolved.js';
import { API_SERVERS, collectionPath, objectPath, SYSTEM_NAMESPACE } from '../../model/objects/refs.js';
import { apiFailure } from '../cluster/failures.js';
import type { ClusterPort } from '../cluster/port.js';
import { readManifest } from '../files/manifests.js';
import type { HostPort } from '../host/port.js';
import type { TlsSettings } from '../net/dial.js';
import type { HttpResponse } from '../net/http.js';

export type EtcdSettings = Pick<ResolvedCluster, 'etcd' | 'certificatesDir'>;

/** The endpoints that this node's files name, and the paths of its credentials. Without a config, its manifests tell. */
export async function ownAccess(host: HostPort, settings: EtcdSettings | undefined): Promise<ExternalEtcd> {
  if (settings?.etcd.external) return settings.etcd.external;
  const pod = await readManifest(host, 'etcd');
  const caFile = podFlag(pod, 'trusted-ca-file') ?? (settings && posix.join(settings.certificatesDir, 'etcd/ca.crt'));
  if (caFile) {
    const base = posix.join(posix.dirname(caFile), 'healthcheck-client');
    const endpoints = podFlag(pod, 'advertise-client-urls')?.split(',') ?? [];
    return { endpoints, caFile, certFile: `${base}.crt`, keyFile: `${base}.key` };
  }
  const api = await readManifest(host, 'kube-apiserver');
  const endpoints = podFlag(api, 'etcd-servers')?.split(',');
  if (!endpoints) {
    const message = 'This node runs neither etcd nor an API server, so it has no way to etcd';
    throw new TkadmError({ code: 'no-etcd', message, hint: 'Run this on a control plane.' });
  }
  const [ca, certFile, keyFile] = ['cafile', 'certfile', 'keyfile'].map((name) => podFlag(api, `etcd-${name}`));
  return { endpoints, caFile: ca, certFile, keyFile };
}

export async function readTls(host: HostPort, { caFile, certFile, keyFile }: ExternalEtcd): Promise<TlsSettings> {
  const [ca, cert, key] = await Promise.all(
    [caFile, certFile, keyFile].map(async (path) => {
      const text = path ? await host.readText(path) : undefined;
      if (!path || text !== undefined) return text;
      const hint = 'Put it back, or run the phase that makes the certificates.';
      throw new TkadmError({ code: 'missing-certificate', message: `Cannot reach etcd without ${path}`, hint });
    }),
  );
  return { ca, cert, key };
}

/** The client URLs on etcd's mirror pods. A new cluster has none yet, and then its API servers' addresses serve. */
export async function advertisedEndpoints(cluster: ClusterPort, signal: AbortSignal): Promise<string[]> {
  const read = <T>({ body }: HttpResponse): Partial<T> => JSON.parse(`${body}`) as Partial<T>;
  const path = collectionPath({ apiVersion: 'v1', kind: 'Pod', namespace: SYSTEM_NAMESPACE });
  const pods = await cluster.probe(`${path}?labelSelector=component%3Detcd,tier%3Dcontrol-plane`, signal);
  if (pods.status !== 200) throw apiFailure(pods, `GET ${path}`);
  const { items = [] } = read<V1PodList>(pods);
  const urls = items.flatMap(({ metadata }) => metadata?.annotations?.[ETCD_URLS_ANNOTATION]?.split(',') ?? []);
  if (urls.length > 0) return urls;
  const { endpoints } = read<V1EndpointSlice>(await cluster.probe(objectPath(API_SERVERS), signal));
  const addresses = (endpoints ?? []).flatMap((endpoint) => endpoint.addresses);
  return addresses.map((address) => `https://${joinHostPort(address, ETCD_CLIENT_PORT)}`);
}

/** Where the members that this node's etcd first started among are likely to listen. */
export async function peerEndpoints(host: HostPort): Promise<string[]> {
  return initialMembersOf(await readManifest(host, 'etcd')).map(({ peerUrl }) => usualClientUrl(peerUrl));
}

export function usualClientUrl(url: string): string {
  return url.replace(/(:\d+)?\/?$/, `:${ETCD_CLIENT_PORT}`);
}
