import { createSocket, type Socket } from 'node:dgram';
import { once } from 'node:events';
import { codeOf } from '../../base/errors/error.js';
import type { Host } from '../host/host.js';
import { createHost } from '../host/local.js';

/** This machine, and the ports that were reserved on it. */
export interface HoldingHost {
  readonly host: Host;
  release(): void;
}

/**
 * This machine, where no other control plane can reserve a port that a run has reserved, until `release`.
 * Each is held as the UDP port of the same number: that works on every system, leaves the TCP port to its server,
 * and ends with this process. The host's own lock needs Linux, and ends before a webhook server listens.
 */
export function holdingPorts(): HoldingHost {
  const local = createHost();
  const held: Socket[] = [];
  async function hold(port: number): Promise<boolean> {
    const socket = createSocket('udp4').unref();
    try {
      await once(socket.bind({ port, address: '127.0.0.1', exclusive: true }), 'listening');
    } catch (error) {
      socket.close();
      if (codeOf(error) === 'EADDRINUSE') return false;
      throw error;
    }
    held.push(socket);
    return true;
  }
  return {
    host: {
      ...local,
      async lock(name): ReturnType<Host['lock']> {
        const port = /^port:(\d+)$/.exec(name)?.[1];
        return port === undefined || (await hold(Number(port))) ? local.lock(name) : undefined;
      },
    },
    release(): void {
      for (const socket of held.splice(0)) socket.close();
    },
  };
}
