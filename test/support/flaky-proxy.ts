// An HTTPS proxy for a test host's own API server, which mistreats a share of tkadm's requests. It runs on that host.
import { appendFileSync, readFileSync } from 'node:fs';
import http from 'node:http';
import https from 'node:https';
import tls, { type TLSSocket } from 'node:tls';
import { seeded } from './seeded.js';

const random = seeded(Number(process.argv[2]));
const FAULTS = ['429', '500', 'drop', 'lose-reply'];
const pki = (name: string) => readFileSync(`/etc/kubernetes/pki/${name}`);

function superAdmin() {
  const text = readFileSync('/etc/kubernetes/super-admin.conf', 'utf8');
  const field = (name: string) => Buffer.from(new RegExp(`${name}: (\\S+)`).exec(text)?.[1] ?? '', 'base64');
  return { cert: field('client-certificate-data'), key: field('client-key-data') };
}

const inside = http.createServer((request, response) => {
  const fault =
    request.headers['user-agent'] === 'tkadm' && random() < 0.4
      ? FAULTS[Math.floor(random() * FAULTS.length)]
      : undefined;
  if (fault) appendFileSync('/root/faults.log', `${fault}\n`);
  if (fault === 'drop') return void request.socket.destroy();
  if (fault === '429' || fault === '500') return void response.writeHead(Number(fault)).end('injected');
  // A client's certificate ends here, so its identity travels on by impersonation.
  const { subject } = (request.socket as TLSSocket).getPeerCertificate();
  const identity = subject && {
    'impersonate-user': subject.CN,
    'impersonate-group': [subject.O ?? [], 'system:authenticated'].flat(),
  };
  const options = {
    method: request.method,
    headers: { ...request.headers, ...identity },
    ca: pki('ca.crt'),
    ...(subject && superAdmin()),
  };
  const upstream = https.request(`https://${request.headers.host}${request.url}`, options, (answer) => {
    if (fault === 'lose-reply') return void request.socket.destroy();
    response.writeHead(answer.statusCode ?? 502, answer.headers).flushHeaders();
    answer.on('error', () => response.destroy()).pipe(response);
  });
  request.pipe(upstream.on('error', () => response.destroy()));
});

const proxy = http.createServer().on('connect', (_request, socket) => {
  socket.on('error', () => {}).write('HTTP/1.1 200 OK\r\n\r\n');
  const secureContext = tls.createSecureContext({
    cert: pki('apiserver.crt'),
    key: pki('apiserver.key'),
    ca: pki('ca.crt'),
  });
  inside.emit(
    'connection',
    new tls.TLSSocket(socket, { isServer: true, secureContext, requestCert: true, rejectUnauthorized: false }),
  );
});
proxy.listen(3128, () => console.log('listening'));
