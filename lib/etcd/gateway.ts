// etcd's gRPC API, as the JSON gateway on its client port serves it. 64-bit numbers are decimal strings there.

import { createHash } from 'node:crypto';
import { messageOf, TkadmError } from '../errors/error.js';
import type { TlsSettings } from '../net/dial.js';
import type { HttpClient, HttpRequest } from '../net/http.js';
import { NotYet } from '../time/retry.js';
import type { EtcdMember } from './members.js';

export interface Call {
  readonly endpoint: string;
  readonly tls: TlsSettings;
  /** Under `/v3/`. */
  readonly path: string;
  readonly body?: object;
  /** Has a member without a leader refuse at once, rather than after its own timeout. */
  readonly needsLeader?: boolean;
  readonly signal: AbortSignal;
}

export interface MemberList {
  readonly members?: readonly {
    readonly ID: string;
    readonly name?: string;
    readonly peerURLs?: string[];
    readonly clientURLs?: string[];
    readonly isLearner?: boolean;
  }[];
}

const PASSING =
  /no leader|leader changed|not leader|timed out|deadline|cancel|unhealthy cluster|not enough started|too many|in sync with leader|not supported for learner|stopped|connection|closing|unavailable|EOF/i;

export function hexId(decimal: string): string {
  return BigInt(decimal).toString(16);
}

export function decimalId(hex: string): string {
  return BigInt(`0x${hex}`).toString();
}

export function membersOf({ members = [] }: MemberList): EtcdMember[] {
  return members
    .map(({ ID, name = '', peerURLs = [], clientURLs = [], isLearner = false }) => ({
      id: hexId(ID),
      name,
      peerUrls: peerURLs,
      clientUrls: clientURLs,
      isLearner,
    }))
    .sort((first, second) => first.name.localeCompare(second.name));
}

/** One call to one member. It throws {@link NotYet} for what time may mend. */
export async function callEtcd<T>(http: HttpClient, call: Call): Promise<T> {
  const { status, body } = await http.request(requestFor(call)).catch((cause) => failedToReach(call, cause));
  const answer = parseAnswer<T & { message?: string }>(call, `${body}`);
  if (status === 200) return answer;
  const reason = (answer.message ?? `HTTP ${status}`).replace(/^etcdserver: /, '');
  if (PASSING.test(reason)) throw new NotYet(`${call.endpoint} says: ${reason}`);
  const hint = 'See how its members are doing with `tkadm etcd member list`.';
  throw new TkadmError({ code: 'etcd-refused', message: `etcd at ${call.endpoint} refused: ${reason}`, hint });
}

/** The database and then its SHA-256, which is etcd's snapshot file. It fails at the end if the two do not agree. */
export async function* streamSnapshot(http: HttpClient, target: Omit<Call, 'path'>): AsyncGenerator<Buffer> {
  const call = { ...target, path: 'maintenance/snapshot' };
  const hash = createHash('sha256');
  let last: Buffer = Buffer.alloc(0);
  try {
    for await (const line of linesOf((await http.stream(requestFor(call))).body)) {
      const { result } = parseAnswer<{ result?: { blob?: string } }>(call, line);
      if (!result) throw new Error(line.slice(0, 200));
      hash.update(last);
      last = Buffer.from(result.blob ?? '', 'base64');
      yield last;
    }
    if (!hash.digest().equals(last)) throw new Error('it does not end with its checksum');
  } catch (cause) {
    const message = `The snapshot from ${call.endpoint} is not whole: ${messageOf(cause)}`;
    throw new TkadmError({ code: 'etcd-snapshot-failed', message, hint: 'Run the same command again.', cause });
  }
}

/** Unlike readline, which keeps a thousand lines ready, it reads no further than it is asked to. */
async function* linesOf(body: AsyncIterable<Buffer>): AsyncGenerator<string> {
  let rest = '';
  for await (const chunk of body) {
    const [first = '', ...others] = chunk.toString('latin1').split('\n');
    rest += first;
    for (const next of others) {
      yield rest;
      rest = next;
    }
  }
  if (rest) yield rest;
}

function requestFor({ endpoint, tls, path, body = {}, needsLeader, signal }: Call): HttpRequest {
  return {
    url: `${endpoint.replace(/\/+$/, '')}/v3/${path}`,
    method: 'POST',
    headers: needsLeader ? { 'grpc-metadata-hasleader': 'true' } : {},
    body: JSON.stringify(body),
    tls,
    proxy: false,
    signal,
  };
}

function parseAnswer<T>({ endpoint }: Call, text: string): T {
  try {
    return JSON.parse(text) as T;
  } catch (cause) {
    const message = `The answer from ${endpoint} is not that of etcd's JSON gateway: ${text.trim().slice(0, 100)}`;
    const hint = 'Check the address, and that etcd runs without --enable-grpc-gateway=false.';
    throw new TkadmError({ code: 'etcd-refused', message, hint, cause });
  }
}

function failedToReach({ endpoint, signal }: Call, cause: unknown): never {
  if (signal.aborted) throw cause;
  const reason = messageOf(cause);
  if (!/certificate|unknown ca/i.test(reason)) throw new NotYet(reason, { code: 'etcd-unreachable', cause });
  throw new TkadmError({
    code: 'etcd-untrusted',
    message: `This node and etcd at ${endpoint} do not accept each other's certificates: ${/alert [a-z ]+/.exec(reason)?.[0] ?? reason}`,
    hint: "Run `tkadm certs check-expiration` on both, and check that this node has the cluster's etcd CA.",
    cause,
  });
}
