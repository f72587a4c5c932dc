import { once } from 'node:events';
import { createServer, type IncomingMessage, type ServerResponse } from 'node:http';
import type { AddressInfo } from 'node:net';
import { text } from 'node:stream/consumers';
import type { ExecutionContext } from 'ava';

export type Answer =
  { status?: number; body?: unknown; headers?: Record<string, string> } | ((response: ServerResponse) => void);

/** A server on loopback that gives these answers in turn, and the last one from then on. It is for injecting faults. */
export async function scriptedApi(t: ExecutionContext, answers: readonly Answer[]) {
  const requests: { method?: string; url?: string; body: string; at: number }[] = [];
  const server = createServer(async (request: IncomingMessage, response) => {
    const place = requests.push({
      method: request.method,
      url: request.url,
      body: await text(request),
      at: performance.now(),
    });
    const answer = answers[Math.min(place, answers.length) - 1] ?? {};
    if (typeof answer === 'function') answer(response);
    else
      response
        .writeHead(answer.status ?? 200, answer.headers)
        .end(JSON.stringify(answer.body ?? { kind: 'Status', message: 'scripted' }));
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  const close = () => {
    server.closeAllConnections();
    server.close();
  };
  t.teardown(close);
  const url = `http://127.0.0.1:${(server.address() as AddressInfo).port}`;
  const kubeconfig = JSON.stringify({
    clusters: [{ name: '', cluster: { server: url, 'insecure-skip-tls-verify': true } }],
  });
  return { url, kubeconfig, requests, close };
}
