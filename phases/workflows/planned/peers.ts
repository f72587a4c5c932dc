// Asking the other planned nodes whether the cluster exists.

import { joinHostPort } from '../../../lib/base/addresses/address.js';
import { codeOf, messageOf, TkadmError } from '../../../lib/base/errors/error.js';
import { withDeadline } from '../../../lib/base/time/retry.js';
import { isRecord, valueAt } from '../../../lib/base/yaml/value.js';
import { CLUSTER_INFO } from '../../../lib/model/bootstrap/cluster-info.js';
import { objectPath } from '../../../lib/model/objects/refs.js';
import type { PlannedNode } from '../../../lib/model/plan/nodes.js';
import { connectionFailure } from '../../../lib/ports/cluster/failures.js';
import type { HttpClient } from '../../../lib/ports/net/http.js';
import { etcdUrlOf } from './cluster.js';
import type { Planned } from './planned.js';

const KUBELET_PORT = 10250;
/** What a host says that is there, and a load balancer that has nothing behind it. */
const NOTHING_THERE = ['ECONNREFUSED', 'ECONNRESET', 'EPIPE'];

/** What one port of one peer said. */
export interface Answer {
  /** Nothing for the control-plane endpoint. */
  readonly peer?: PlannedNode;
  readonly kind: 'API server' | 'etcd' | 'kubelet';
  readonly url: string;
  /** `ready` is an API server that nodes can join by. `present` shows only that the cluster exists. */
  readonly state: 'ready' | 'present' | 'absent' | 'silent';
}

export function showsCluster({ state }: Answer): boolean {
  return state === 'ready' || state === 'present';
}

export function describeAnswer({ peer, kind, url }: Answer): string {
  return peer ? `the ${kind} of ${peer.name}` : `the ${kind} at ${url}`;
}

/** Asks the endpoint and every other planned node at once. Each has `within` milliseconds. It fails if a server of another cluster answers. */
export function askPeers(planned: Planned, within: number, signal: AbortSignal): Promise<Answer[]> {
  const { context, own, nodes, endpoint, apiPort, apiTls, etcdTls } = planned;
  const { host, etcd } = context;
  const memberRole = nodes.some(({ role }) => role === 'etcd') ? 'etcd' : 'control-plane';

  async function ask(
    question: Omit<Answer, 'state'>,
    attempt: (deadline: AbortSignal) => Promise<Answer['state']>,
  ): Promise<Answer> {
    try {
      return { ...question, state: await withDeadline(signal, within, attempt) };
    } catch (cause) {
      signal.throwIfAborted();
      const failure = connectionFailure(cause, question.url);
      if (failure instanceof TkadmError) throw failure.code === 'untrusted-server' ? foreign(question, cause) : failure;
      // A server that refuses this node's certificate has shown its own.
      if (/alert/.test(messageOf(cause))) return { ...question, state: 'present' };
      return { ...question, state: NOTHING_THERE.includes(codeOf(cause) ?? '') ? 'absent' : 'silent' };
    }
  }

  const askApi = (url: string, peer?: PlannedNode): Promise<Answer> =>
    ask({ peer, kind: 'API server', url }, async (deadline) => {
      const request = { url: url + objectPath(CLUSTER_INFO), tls: apiTls, signal: deadline };
      const { status } = await host.http.request({ ...request, proxy: peer ? false : undefined });
      return status === 200 ? 'ready' : 'present';
    });
  const askEtcd = (peer: PlannedNode): Promise<Answer> =>
    ask({ peer, kind: 'etcd', url: etcdUrlOf(peer) }, async (deadline) => {
      const { status } = await etcd
        .using({ tls: etcdTls })
        .askVersion(etcdUrlOf(peer), { proxy: false, signal: deadline });
      return status === 200 ? 'ready' : 'present';
    });
  // A node's kubelet listens only once the node is set up, which no node is before the cluster exists.
  async function askKubelet(peer: PlannedNode): Promise<Answer> {
    const url = `https://${joinHostPort(peer.address, KUBELET_PORT)}`;
    const answer = await ask({ peer, kind: 'kubelet', url }, async (deadline) => {
      (await host.connect({ host: peer.address, port: KUBELET_PORT }, deadline)).destroy();
      return 'present';
    });
    if (answer.state !== 'present') return answer;
    const isIdle = await withDeadline(signal, within, (deadline) => isStandalone(host.http, url, deadline)).catch(
      () => false,
    );
    return isIdle ? { ...answer, state: 'absent' } : answer;
  }

  const peers = nodes.filter(({ name }) => name !== own.name);
  return Promise.all([
    askApi(endpoint),
    ...peers.flatMap((peer) => [
      ...(peer.role === 'control-plane' ? [askApi(`https://${joinHostPort(peer.address, apiPort)}`, peer)] : []),
      ...(peer.role === memberRole && etcdTls ? [askEtcd(peer)] : []),
      askKubelet(peer),
    ]),
  ]);
}

/** The kubelet's package starts one with no config. It shows its settings to anyone, and they name no cluster's CA. */
async function isStandalone(http: HttpClient, url: string, signal: AbortSignal): Promise<boolean> {
  const { status, body } = await http.request({ url: `${url}/configz`, tls: { insecure: true }, proxy: false, signal });
  const authentication = status === 200 && valueAt(JSON.parse(body.toString()), ['kubeletconfig', 'authentication']);
  return isRecord(authentication) && !valueAt(authentication, ['x509', 'clientCAFile']);
}

function foreign({ peer, url }: Omit<Answer, 'state'>, cause: unknown): TkadmError {
  return new TkadmError({
    code: 'other-cluster',
    message: `The server at ${url}${peer ? ` (${peer.name})` : ''} is not of this plan's cluster: ${messageOf(cause)}`,
    hint: 'Check that every node has a file of the same plan, and reset any host that an earlier cluster left running.',
    cause,
  });
}
