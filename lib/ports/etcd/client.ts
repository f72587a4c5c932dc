import { messageOf, TkadmError } from '../../base/errors/error.js';
import { NotYet, withDeadline } from '../../base/time/retry.js';
import type { ClusterPort } from '../cluster/port.js';
import type { HostPort } from '../host/port.js';
import type { TlsSettings } from '../net/dial.js';
import type { HttpRequest } from '../net/http.js';
import { advertisedEndpoints, type EtcdSettings, ownAccess, peerEndpoints, readTls } from './access.js';
import { type EtcdMember, votersOf } from './members.js';
import { listMembers, type Request, readValue } from './messages.js';
import { callEtcd, streamSnapshot, type Target } from './rpc.js';

/** How to reach etcd, where that is not as the node's config and files say. */
export interface EtcdConnection {
  /** Client URLs to try first. */
  readonly endpoints?: readonly string[];
  readonly tls?: TlsSettings;
  /** The API to ask for etcd's pods. */
  readonly cluster?: ClusterPort;
  /** How long each call is retried, in milliseconds. */
  readonly timeout?: number;
}

export interface EtcdClientOptions extends EtcdConnection {
  readonly host: HostPort;
  readonly cluster: ClusterPort;
  readonly settings?: EtcdSettings;
}

/** The members, according to the one at `endpoint`. */
export interface View {
  readonly members: readonly EtcdMember[];
  readonly endpoint: string;
  /** A quorum agrees with it. */
  readonly isCurrent: boolean;
}

export interface KeyReading {
  readonly signal: AbortSignal;
  /** Accepts any member's answer, with or without a quorum. */
  readonly mayBeStale?: boolean;
}

export interface VersionAnswer {
  /** The HTTP status. */
  readonly status: number;
  /** Missing if the answer is not etcd's. */
  readonly version?: string;
}

/** Single attempts, with no retry. */
export interface EtcdClient {
  call<T>(target: Omit<Target, 'tls'>, request: Request<T>): Promise<T>;
  view(signal: AbortSignal): Promise<View>;
  /** The members as the one that this node's files name has them, whatever the others say. */
  ownView(signal: AbortSignal): Promise<View>;
  snapshot(endpoint: string, signal: AbortSignal): AsyncGenerator<Buffer>;
  readKey(key: string, reading: KeyReading): Promise<Buffer | undefined>;
  askVersion(endpoint: string, request: Pick<HttpRequest, 'proxy' | 'signal'>): Promise<VersionAnswer>;
}

/** A host that is switched off never answers, and must not hold up the rest. In milliseconds, and as in kubeadm. */
export const ANSWER_WITHIN = 2_000;
/** What kubeadm gives a request to the API. */
const SLOW_API = 10_000;

export function createEtcdClient({ host, cluster, settings, ...given }: EtcdClientOptions): EtcdClient {
  const known = new Set(given.endpoints);
  // For a node that joins, the API is the only way to etcd, so a slow one gets a share of the caller's time.
  const apiPatience = Math.max(ANSWER_WITHIN, Math.min((given.timeout ?? 0) / 5, SLOW_API));
  const tls = async (): Promise<TlsSettings> => {
    given.tls ??= await readTls(host, await ownAccess(host, settings));
    return given.tls;
  };
  const call = async <T>(target: Omit<Target, 'tls'>, request: Request<T>): Promise<T> =>
    callEtcd(host, { ...target, tls: await tls() }, request);

  const firstEndpoints = async (): Promise<readonly string[]> =>
    known.size > 0 ? [...known] : (await ownAccess(host, settings)).endpoints;

  /** The first answer, since any member that has one gives the same. */
  async function ask(endpoints: readonly string[], isCurrent: boolean, signal: AbortSignal): Promise<View> {
    const view = await Promise.any(
      endpoints.map(async (endpoint) => {
        const members = await call({ endpoint, within: ANSWER_WITHIN, signal }, listMembers(isCurrent));
        return { members, endpoint, isCurrent };
      }),
    );
    // It may be a load balancer, and the only way in.
    known.add(view.endpoint);
    for (const url of votersOf(view.members).flatMap(({ clientUrls }) => clientUrls)) known.add(url);
    return view;
  }

  return {
    call,
    async *snapshot(endpoint, signal): AsyncGenerator<Buffer> {
      yield* streamSnapshot(host, { endpoint, tls: await tls(), signal });
    },
    async readKey(key, { signal, mayBeStale = false }): Promise<Buffer | undefined> {
      const asking = (await firstEndpoints()).map((endpoint) =>
        call({ endpoint, within: ANSWER_WITHIN, signal }, readValue(key, mayBeStale)),
      );
      return Promise.any(asking).catch(({ errors }: AggregateError) => {
        const hint = 'Run init on the etcd nodes, or `tkadm status` if that is done, and run the same command again.';
        const notYet = new NotYet('no etcd node answers with a quorum', { code: 'etcd-unreachable', hint });
        throw errors.find((error) => error instanceof TkadmError) ?? notYet;
      });
    },
    async askVersion(endpoint, request): Promise<VersionAnswer> {
      const url = `${endpoint.replace(/\/+$/, '')}/version`;
      const { status, body } = await host.http.request({ ...request, url, tls: await tls() });
      return { status, version: /"etcdserver":\s*"([^"]*)"/.exec(body.toString())?.[1] };
    },
    async ownView(signal): Promise<View> {
      const { endpoints } = await ownAccess(host, settings);
      return ask(endpoints, false, signal).catch(({ errors }: AggregateError) => {
        throw failureOf(new Map(endpoints.map((endpoint, index) => [endpoint, errors[index]])));
      });
    },
    async view(signal): Promise<View> {
      await tls();
      let apiProblem: string | undefined;
      const fromApi = (): Promise<string[]> =>
        withDeadline(signal, apiPatience, (soon) => advertisedEndpoints(cluster, soon)).catch((error: unknown) => {
          apiProblem = messageOf(error);
          return [];
        });
      // The API is asked only if it must be: it is down whenever etcd is in trouble.
      const sources = [
        firstEndpoints,
        async (): Promise<string[]> => [...(await fromApi()), ...(await peerEndpoints(host))],
      ];
      const failures = new Map<string, unknown>();
      // An external etcd has no pods, and what listens beside an API server is not it.
      for (const source of settings?.etcd.external ? sources.slice(0, 1) : sources) {
        const endpoints = [...new Set(await source())].filter((endpoint) => !failures.has(endpoint));
        try {
          const first = await ask(endpoints, false, signal);
          // A learner takes no changes, so the view must be a voter's.
          const learners = first.members.flatMap(({ isLearner, clientUrls }) => (isLearner ? clientUrls : []));
          const voters = [...new Set([first.endpoint, ...known])].filter((url) => !learners.includes(url));
          return await ask(voters, true, signal).catch(() => first);
        } catch (error) {
          if (!(error instanceof AggregateError)) throw error;
          for (const [index, endpoint] of endpoints.entries()) failures.set(endpoint, error.errors[index]);
        }
      }
      signal.throwIfAborted();
      throw failures.size === 0 && apiProblem ? untold(apiProblem) : failureOf(failures);
    },
  };
}

function untold(apiProblem: string): NotYet {
  return new NotYet(`the API does not tell where etcd is: ${apiProblem}`, {
    code: 'etcd-unreachable',
    hint: 'Run `tkadm status` on a control plane, and check that this host can reach the API and may list its pods.',
  });
}

function failureOf(failures: ReadonlyMap<string, unknown>): NotYet | TkadmError {
  const lasting = [...failures.values()].find((failure) => failure instanceof TkadmError);
  if (lasting) return lasting;
  const reasons = [...failures].map(([endpoint, failure]) => `${endpoint}: ${messageOf(failure)}`);
  return new NotYet(reasons.length > 0 ? `no member answers (${reasons.join('; ')})` : 'the API lists no pod of etcd', {
    code: 'etcd-unreachable',
    hint: `Run \`tkadm status\` on a control plane, and check that this host can reach its ports 2379 and 2380.`,
  });
}
