// Judging kubelets' requests for serving certificates.

import { X509Certificate } from 'node:crypto';
import type { TLSSocket } from 'node:tls';
import type { V1CertificateSigningRequest, V1ConfigMap, V1EndpointSlice, V1Node } from '@kubernetes/client-node';
import { canonicalName, joinHostPort, splitHostPort } from '../../base/addresses/address.js';
import { withDeadline } from '../../base/time/retry.js';
import type { Ports } from '../../engine/session.js';
import { API_SERVERS, NODES, nodeRef } from '../../model/objects/refs.js';
import { namesIn } from '../../model/pki/verify.js';
import { isOrphaned } from '../../node/passwords/records.js';
import { isControlPlane, type NamesInUse, NOT_OWN_NAMES, objectionTo, reportedBy } from '../../node/serving/policy.js';
import { ADDRESSES, addressRecord, addressRecordRef, pinnedIn } from '../../node/serving/records.js';
import { namesAskedFor, requesterOf } from '../../node/serving/request.js';
import { readClusterConfiguration } from '../../node/stored/cluster-config.js';
import { dial } from '../../ports/net/dial.js';
import type { Verdict } from './decide.js';

type Context = Pick<Ports, 'host' | 'cluster' | 'signal'>;

const ANSWER_WITHIN = 2_000;

/** Judges the requests that have been listed. Each Node that had asked by then is in the one survey that it makes. */
export function createServingJudge(context: Context): (request: V1CertificateSigningRequest) => Promise<Verdict> {
  const { cluster } = context;
  let survey: Promise<NamesInUse> | undefined;
  const denied = (message: string): Verdict => ({ type: 'Denied', reason: NOT_OWN_NAMES, message });

  return async (request) => {
    const [nodeName = '', names] = [requesterOf(request), namesAskedFor(request)];
    if (typeof names === 'string') return { ...denied(names), reason: 'InvalidRequest' };
    const ref = addressRecordRef(nodeName);
    const [found, node] = [await cluster.get<V1ConfigMap>(ref), await cluster.get<V1Node>(nodeRef(nodeName))];
    if (!node) return denied(`there is no Node ${nodeName}`);
    const record = found && !isOrphaned(found, node) ? found : undefined;
    if (found && !record) await cluster.remove(ref, { uid: found.metadata?.uid });
    survey ??= surveyNames(context);
    const inUse = await survey;
    const objection = (pinned: readonly string[] | undefined): string | undefined =>
      names.flatMap((name) => objectionTo(name, node, pinned, inUse)?.replace(/^/, `${name} `) ?? [])[0];

    const first = objection(record && pinnedIn(record));
    if (first) return denied(first);
    // Creating is atomic, so of two first requests only one is pinned, however many approvers run.
    const pinned = pinnedIn(
      record ?? (await cluster.ensure(addressRecord(nodeName, names, node), { policy: 'create' })),
    );
    const second = objection(pinned);
    if (second) return denied(second);
    if (isControlPlane(node)) await cluster.ensure(addressRecord(nodeName, names, node));
    else if (record) await cluster.update(ref, () => ({ metadata: addressRecord(nodeName, [], node).metadata }));
    return { type: 'Approved', reason: 'OwnNames', message: `${names.join(', ')} are those of ${nodeName}` };
  };
}

async function surveyNames(context: Context): Promise<NamesInUse> {
  const { cluster } = context;
  const { networking, controlPlaneEndpoint, apiServer } = await readClusterConfiguration(cluster);
  const holders = new Map<string, Set<string>>();
  const hold = (holder: string, names: readonly string[]): void => {
    for (const name of names) holders.set(name, (holders.get(name) ?? new Set()).add(holder));
  };
  const api = [
    ...(controlPlaneEndpoint ? [splitHostPort(controlPlaneEndpoint).host] : []),
    ...(apiServer.certSANs ?? []),
  ];
  for await (const node of cluster.each<V1Node>(NODES)) {
    const names = [`${node.metadata?.name}`, ...reportedBy(node)];
    hold(`${node.metadata?.name}`, names);
    if (isControlPlane(node)) api.push(...names);
  }
  for await (const record of cluster.each<V1ConfigMap>({ apiVersion: 'v1', kind: 'ConfigMap', namespace: ADDRESSES }))
    hold(`${record.metadata?.name}`, pinnedIn(record));
  return { networking, holders, api: new Set([...api, ...(await servedNames(context))].map(canonicalName)) };
}

/** An API server's certificate may have names that were added by hand, and that no config has. */
async function servedNames({ host, cluster, signal }: Context): Promise<string[]> {
  const slice = await cluster.get<V1EndpointSlice>(API_SERVERS);
  const addresses = (slice?.endpoints ?? []).flatMap((endpoint) => endpoint.addresses);
  const ask = async (address: string, soon: AbortSignal): Promise<string[]> => {
    const url = new URL(`https://${joinHostPort(address, slice?.ports?.[0]?.port ?? 443)}`);
    // An impostor could only add to what is refused.
    const socket = (await dial(host.connect, { url, tls: { insecure: true } }, soon)) as TLSSocket;
    const { raw } = socket.getPeerCertificate();
    socket.destroy();
    return namesIn(new X509Certificate(raw));
  };
  const lists = addresses.map((address) =>
    withDeadline(signal, ANSWER_WITHIN, (soon) => ask(address, soon)).catch(() => []),
  );
  return [...addresses, ...(await Promise.all(lists)).flat()];
}
