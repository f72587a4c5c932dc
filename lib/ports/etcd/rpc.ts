// Calls to one etcd member, in gRPC. etcd's JSON gateway will not do: it may be off, and it fails when the server's
// certificate is not also valid for a client.

import { createHash } from 'node:crypto';
import { messageOf, TkadmError } from '../../base/errors/error.js';
import { NotYet, withDeadline } from '../../base/time/retry.js';
import type { Channel, Outcome } from '../grpc/channel.js';
import type { HostPort } from '../host/port.js';
import { dial, type TlsSettings } from '../net/dial.js';
import type { Request } from './messages.js';

/** Whom to call. */
export interface Target {
  readonly endpoint: string;
  readonly tls: TlsSettings;
  /** The milliseconds that connecting may take, and then as many for the answer. */
  readonly within?: number;
  readonly signal: AbortSignal;
}

type Host = Pick<HostPort, 'connect'>;

const OK = 0;
const UNAVAILABLE = 14;
const PASSING =
  /no leader|leader changed|not leader|timed out|deadline|cancel|unhealthy cluster|not enough started|too many|in sync with leader|not supported for learner|stopped|connection|closing|unavailable|EOF/i;

/** One call. It throws {@link NotYet} for what time may mend. */
export async function callEtcd<T>(host: Host, target: Target, request: Request<T>): Promise<T> {
  const metadata = request.needsLeader ? { hasleader: 'true' } : {};
  const { METHODS } = await import('./methods.js');
  const channel = await openChannel(host, target).catch((cause) => failedToReach(target, cause));
  const reply = await inTime(target, (signal) =>
    channel.call(METHODS[request.method], request.fields, signal, metadata),
  )
    .catch((cause) => failedToReach(target, cause))
    .finally(channel.close);
  if (reply.status !== OK) throw refusal(target, reply);
  return request.read(reply.message);
}

/** The database and then its SHA-256, which is etcd's snapshot file. It fails at the end if the two do not agree. */
export async function* streamSnapshot(host: Host, target: Target): AsyncGenerator<Buffer> {
  const { METHODS } = await import('./methods.js');
  const hash = createHash('sha256');
  let last: Buffer = Buffer.alloc(0);
  let channel: Channel | undefined;
  try {
    channel = await openChannel(host, target);
    for await (const { blob } of channel.stream(METHODS.snapshot, {}, target.signal)) {
      hash.update(last);
      last = Buffer.from(blob.buffer, blob.byteOffset, blob.length);
      yield last;
    }
    if (!hash.digest().equals(last)) throw new Error('it does not end with its checksum');
  } catch (cause) {
    const message = `The snapshot from ${target.endpoint} is not whole: ${messageOf(cause)}`;
    throw new TkadmError({ code: 'etcd-snapshot-failed', message, hint: 'Run the same command again.', cause });
  } finally {
    channel?.close();
  }
}

/** Each call has a connection of its own, so that none is sent down one that a restart or a power cut has left dead. */
async function openChannel(host: Host, target: Target): Promise<Channel> {
  const { createChannel } = await import('../grpc/channel.js');
  const url = new URL(target.endpoint);
  const socket = await inTime(target, (signal) => dial(host.connect, { url, tls: target.tls, http2: true }, signal));
  return createChannel(async () => socket, url.origin);
}

function inTime<T>({ within, signal }: Target, work: (signal: AbortSignal) => Promise<T>): Promise<T> {
  return within === undefined ? work(signal) : withDeadline(signal, within, work);
}

function refusal({ endpoint }: Target, { status, detail }: Outcome): NotYet | TkadmError {
  const reason = (detail || `gRPC status ${status}`).replace(/^etcdserver: /, '');
  if (status === UNAVAILABLE || PASSING.test(reason)) return new NotYet(`${endpoint} says: ${reason}`);
  const hint = 'See how its members are doing with `tkadm etcd member list`.';
  return new TkadmError({ code: 'etcd-refused', message: `etcd at ${endpoint} refused: ${reason}`, hint });
}

function failedToReach({ endpoint, signal }: Target, cause: unknown): never {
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
