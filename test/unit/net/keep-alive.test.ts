import { once } from 'node:events';
import { createServer } from 'node:http';
import type { AddressInfo } from 'node:net';
import type { Duplex } from 'node:stream';
import test from 'ava';
import { withSession } from '../../../lib/engine/session.js';
import { createHost } from '../../../lib/index.js';

test('polling over one connection leaves no listeners behind', async (t) => {
  const server = createServer((_, response) => response.end()).listen(0, '127.0.0.1');
  t.teardown(() => server.close());
  await once(server, 'listening');
  const url = `http://127.0.0.1:${(server.address() as AddressInfo).port}/`;
  const sockets: Duplex[] = [];
  const host = createHost({
    async connect(address) {
      sockets.push(await createHost().connect(address));
      return sockets.at(-1) as Duplex;
    },
  });
  await withSession({ host }, async ({ host: { http } }) => {
    for (let count = 0; count < 20; count++) await http.request({ url, proxy: false });
    t.true(sockets.length < 3 && sockets.every((socket) => socket.listenerCount('error') < 5));
  });
});
