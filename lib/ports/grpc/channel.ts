import { type ClientHttp2Session, connect, type IncomingHttpHeaders, type OutgoingHttpHeaders } from 'node:http2';
import type { Duplex } from 'node:stream';
import {
  create,
  type DescMethod,
  fromBinary,
  type MessageInitShape,
  type MessageShape,
  toBinary,
} from '@bufbuild/protobuf';

/** What a call of this method sends. A field that is left out has its type's zero value. */
export type FieldsOf<M extends DescMethod> = MessageInitShape<M['input']>;
export type AnswerOf<M extends DescMethod> = MessageShape<M['output']>;

/** How a call ended. Status 0 is success. */
export interface Outcome {
  readonly status: number;
  /** The server's words on a failure. */
  readonly detail: string;
}

export interface Reply<T> extends Outcome {
  readonly message: T;
}

/** gRPC calls over one connection, which is opened again if it breaks. */
export interface Channel {
  /** It throws only if no reply came. */
  call<M extends DescMethod>(
    method: M,
    request: FieldsOf<M>,
    signal: AbortSignal,
    metadata?: OutgoingHttpHeaders,
  ): Promise<Reply<AnswerOf<M>>>;
  /** A call with many answers, which are read no faster than they are asked for. Any failure throws. */
  stream<M extends DescMethod>(method: M, request: FieldsOf<M>, signal: AbortSignal): AsyncGenerator<AnswerOf<M>>;
  close(): void;
}

/** A flag for compression, then the length in four bytes. */
const PREFIX_LENGTH = 5;
/** How much a server may send ahead. HTTP/2's default of 64 KiB would make a long answer crawl over a distant link. */
const WINDOW = 2 ** 19;

export function createChannel(open: () => Promise<Duplex>, origin = 'http://localhost'): Channel {
  let current: Promise<ClientHttp2Session> | undefined;

  async function openSession(): Promise<ClientHttp2Session> {
    const socket = await open();
    const session = connect(origin, { createConnection: () => socket, settings: { initialWindowSize: WINDOW } });
    // A session's errors also reach each of its calls.
    return session.on('error', () => {}).once('connect', () => session.destroyed || session.setLocalWindowSize(WINDOW));
  }

  async function liveSession(): Promise<ClientHttp2Session> {
    const known = current;
    const session = await known?.catch(() => undefined);
    if (session && !session.closed && !session.destroyed) return session;
    // Of several calls that find it gone, the first opens the next.
    if (current === undefined || current === known) current = openSession();
    return current;
  }

  async function start<M extends DescMethod>(
    method: M,
    request: FieldsOf<M>,
    signal: AbortSignal,
    metadata?: OutgoingHttpHeaders,
  ): Promise<{ readonly messages: AsyncGenerator<AnswerOf<M>>; outcome(): Outcome }> {
    const path = `/${method.parent.typeName}/${method.name}`;
    const body = framed(toBinary(method.input, create(method.input, request)));
    const stream = (await liveSession()).request(
      { ':method': 'POST', ':path': path, 'content-type': 'application/grpc', te: 'trailers', ...metadata },
      { signal },
    );
    // A failure may come in the headers, with no trailers after them.
    const received: IncomingHttpHeaders = {};
    for (const event of ['response', 'trailers']) stream.on(event, (headers) => Object.assign(received, headers));
    // The signal may still abort the stream between its last byte and its closing.
    stream.on('error', () => {}).end(body);
    return { messages: messagesIn(stream, method), outcome: () => outcomeOf(received) };
  }

  return {
    async call<M extends DescMethod>(
      method: M,
      request: FieldsOf<M>,
      signal: AbortSignal,
      metadata?: OutgoingHttpHeaders,
    ): Promise<Reply<AnswerOf<M>>> {
      const { messages, outcome } = await start(method, request, signal, metadata);
      let message = create<M['output']>(method.output);
      for await (const received of messages) message = received;
      return { ...outcome(), message };
    },
    async *stream<M extends DescMethod>(
      method: M,
      request: FieldsOf<M>,
      signal: AbortSignal,
    ): AsyncGenerator<AnswerOf<M>> {
      const { messages, outcome } = await start(method, request, signal);
      yield* messages;
      const { status, detail } = outcome();
      if (status !== 0) throw new Error(detail || `gRPC status ${status}`);
    },
    close(): void {
      current?.then(
        (session) => session.destroy(),
        () => {},
      );
    },
  };
}

async function* messagesIn<M extends DescMethod>(body: AsyncIterable<Buffer>, method: M): AsyncGenerator<AnswerOf<M>> {
  let rest: Buffer = Buffer.alloc(0);
  for await (const chunk of body) {
    rest = rest.length > 0 ? Buffer.concat([rest, chunk]) : chunk;
    while (rest.length >= PREFIX_LENGTH) {
      const end = PREFIX_LENGTH + rest.readUInt32BE(1);
      if (rest.length < end) break;
      yield fromBinary<M['output']>(method.output, rest.subarray(PREFIX_LENGTH, end));
      rest = rest.subarray(end);
    }
  }
}

function outcomeOf({ 'grpc-status': status, 'grpc-message': detail = '' }: IncomingHttpHeaders): Outcome {
  if (status === undefined) throw new Error('the connection ended without a gRPC reply');
  return { status: Number(status), detail: percentDecoded(String(detail)) };
}

function framed(message: Uint8Array): Buffer {
  const prefix = Buffer.alloc(PREFIX_LENGTH);
  prefix.writeUInt32BE(message.length, 1);
  return Buffer.concat([prefix, message]);
}

function percentDecoded(text: string): string {
  return text.replace(/(?:%[0-9a-f]{2})+/gi, (run) => Buffer.from(run.replaceAll('%', ''), 'hex').toString());
}
