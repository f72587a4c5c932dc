import { type ClientHttp2Session, connect, type IncomingHttpHeaders } from 'node:http2';
import type { Duplex } from 'node:stream';
import { buffer } from 'node:stream/consumers';
import { encode, type Fields, Message } from './wire.js';

/** How a call ended. Status 0 is success. */
export interface Reply {
  readonly status: number;
  /** The server's words on a failure. */
  readonly detail: string;
  readonly message: Message;
}

/** Unary gRPC calls over one connection, which is opened again if it breaks. A call throws only if no reply came. */
export interface Channel {
  call(method: string, request: Fields, signal: AbortSignal): Promise<Reply>;
  close(): void;
}

/** A flag for compression, then the length in four bytes. */
const PREFIX_LENGTH = 5;

export function createChannel(open: () => Promise<Duplex>): Channel {
  let current: Promise<ClientHttp2Session> | undefined;

  async function openSession(): Promise<ClientHttp2Session> {
    const socket = await open();
    // A session's errors also reach each of its calls.
    return connect('http://localhost', { createConnection: () => socket }).on('error', () => {});
  }

  async function liveSession(): Promise<ClientHttp2Session> {
    const known = current;
    const session = await known?.catch(() => undefined);
    if (session && !session.closed && !session.destroyed) return session;
    // Of several calls that find it gone, the first opens the next.
    if (current === undefined || current === known) current = openSession();
    return current;
  }

  return {
    async call(method, request, signal): Promise<Reply> {
      const stream = (await liveSession()).request(
        { ':method': 'POST', ':path': method, 'content-type': 'application/grpc', te: 'trailers' },
        { signal },
      );
      // A failure may come in the headers, with no trailers after them.
      const metadata: IncomingHttpHeaders = {};
      for (const event of ['response', 'trailers']) stream.on(event, (headers) => Object.assign(metadata, headers));
      // The signal may still abort the stream between its last byte and its closing.
      stream.on('error', () => {}).end(framed(encode(request)));
      const body = await buffer(stream);
      if (metadata['grpc-status'] === undefined) throw new Error('the connection ended without a gRPC reply');
      return {
        status: Number(metadata['grpc-status']),
        detail: percentDecoded(String(metadata['grpc-message'] ?? '')),
        message: new Message(body.subarray(PREFIX_LENGTH)),
      };
    },
    close(): void {
      current?.then(
        (session) => session.destroy(),
        () => {},
      );
    },
  };
}

function framed(message: Uint8Array): Buffer {
  const prefix = Buffer.alloc(PREFIX_LENGTH);
  prefix.writeUInt32BE(message.length, 1);
  return Buffer.concat([prefix, message]);
}

function percentDecoded(text: string): string {
  return text.replace(/(?:%[0-9a-f]{2})+/gi, (run) => Buffer.from(run.replaceAll('%', ''), 'hex').toString());
}
