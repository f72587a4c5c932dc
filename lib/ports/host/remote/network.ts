import { Duplex } from 'node:stream';
import { codeOf, TkadmError } from '../../../base/errors/error.js';
import type { Host, SocketAddress } from '../host.js';
import { lockAddress } from '../local.js';
import type { Channel } from './channel.js';
import { createSender, inBackground, readAhead, unlessAborted } from './flow.js';

/** The network as the machine at the other end sees it. */
export function remoteNetwork(channel: Channel): Pick<Host, 'connect' | 'isPortFree' | 'resolveName' | 'lock'> {
  const { call } = channel;
  return {
    connect: (address, signal) => connect(channel, address, signal),
    isPortFree: (port, address) => wasFree(call('tryPort', port, address ?? null)),
    resolveName: (name) => call<string[]>('resolveName', name),
    async lock(name): ReturnType<Host['lock']> {
      const key = channel.newKey();
      if (!(await wasFree(call('lock', key, lockAddress(name))))) return undefined;
      // With the connection lost, it is released already.
      return () => call('close', key).catch(() => {});
    },
  };
}

async function wasFree(listening: Promise<unknown>): Promise<boolean> {
  try {
    await listening;
    return true;
  } catch (error) {
    if (codeOf(error) === 'EADDRINUSE') return false;
    throw error;
  }
}

/** As Node.js words a failure to connect. */
function withAddress(error: unknown, address: SocketAddress): unknown {
  const code = codeOf(error);
  if (error instanceof TkadmError || code === undefined) return error;
  const place = 'path' in address ? address.path : `${address.host}:${address.port}`;
  return Object.assign(new Error(`connect ${code} ${place}`), { code });
}

async function connect(channel: Channel, address: SocketAddress, signal?: AbortSignal): Promise<Duplex> {
  const key = channel.newKey();
  const inOrder = channel.inLane(key);
  const opening = inOrder('connect', key, address).catch((error: unknown) => {
    throw withAddress(error, address);
  });
  await unlessAborted(opening, signal, () => inOrder('close', key));
  const sender = createSender(channel, 'send', key);
  const incoming = readAhead(channel.inLane(`${key}-incoming`), 'receive', key);
  const stream: Duplex = new Duplex({
    allowHalfOpen: false,
    read: () =>
      void incoming.next().then(
        ({ done, value }) => stream.push(done ? null : value),
        (error: Error) => stream.destroy(error),
      ),
    writev: (chunks, done) =>
      void sender.send(Buffer.concat(chunks.map(({ chunk }) => chunk))).then(() => done(), done),
    final(done): void {
      void inBackground(inOrder('endSending', key));
      sender.finish().then(() => done(), done);
    },
    destroy(error, done): void {
      // What was written is still sent, as from a socket of this machine.
      const stopping = channel.call('endReceiving', key).catch(() => {});
      void inBackground(stopping.then(() => inOrder('close', key)));
      done(error);
    },
  });
  return stream;
}
