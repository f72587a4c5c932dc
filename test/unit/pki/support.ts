import { execFileSync } from 'node:child_process';
import { X509Certificate } from 'node:crypto';
import { once } from 'node:events';
import { mkdirSync, mkdtempSync, readdirSync, readFileSync, rmSync, statSync, writeFileSync } from 'node:fs';
import type { AddressInfo } from 'node:net';
import { tmpdir } from 'node:os';
import { dirname, join } from 'node:path';
import { connect, createServer } from 'node:tls';
import type { ExecutionContext } from 'ava';
import { systemClock } from '../../../lib/base/time/clock.js';
import { listPhases } from '../../../lib/engine/tree.js';
import type { Prepared, Workflow } from '../../../lib/engine/workflow.js';
import {
  type Clock,
  type Config,
  mergeConfig,
  type Phase,
  type RunOptions,
  run,
  type TkadmEvent,
} from '../../../lib/index.js';
import { currentEntry, parseKubeconfig } from '../../../lib/model/kubeconfig/document.js';
import { certs, kubeconfig } from '../../../phases/index.js';
import { initResult, prepareInit } from '../../../phases/workflows/init/prepare.js';

export const DAY = 86_400_000;

export const daysAhead = (days: number): Clock => ({ ...systemClock, now: () => new Date(Date.now() + days * DAY) });

const BASE: Config = {
  cluster: { kubernetesVersion: 'v1.34.3', encryptionAlgorithm: 'ECDSA-P256' },
  init: {
    localAPIEndpoint: { advertiseAddress: '192.0.2.10' },
    nodeRegistration: { name: 'cp1', criSocket: 'unix:///run/none.sock' },
  },
};

/** The phases as they run after an earlier run, or on a joining node. */
export function staged(state: Prepared['history'] | 'joining', phases: Phase[] = [certs, kubeconfig]): Workflow {
  return {
    name: 'staged',
    phases,
    result: initResult,
    async prepare(context) {
      const { config } = await prepareInit({ ...context, isWhole: false });
      if (state === 'joining')
        return { config: { ...config, node: { ...config.node, join: { discovery: {}, caCertPath: '' } } } };
      return {
        config,
        history: state,
        settled: state === 'finished' ? listPhases(phases).map(({ path }) => path) : [],
      };
    },
  };
}

/** A node in a scratch folder. Paths start at its /etc/kubernetes. */
export function scratchNode(t: ExecutionContext, settings: Config = {}) {
  const root = mkdtempSync(join(tmpdir(), 'tkadm-pki-'));
  t.teardown(() => rmSync(root, { recursive: true }));
  const path = (name: string) => join(root, 'etc/kubernetes', name);
  const read = (name: string) => readFileSync(path(name), 'utf8');
  const warnings: string[] = [];
  const onEvent = (event: TkadmEvent) => event.kind === 'warning' && warnings.push(event.message);
  const options = { root, onEvent, config: mergeConfig(BASE, settings) };
  mkdirSync(path('pki'), { recursive: true });
  return {
    options,
    warnings,
    path,
    read,
    write(name: string, text: string) {
      mkdirSync(dirname(path(name)), { recursive: true });
      writeFileSync(path(name), text);
    },
    remove: (...names: string[]) => names.map((name) => rmSync(path(name))),
    certificate: (name: string) => new X509Certificate(read(`pki/${name}.crt`)),
    pair: (name: string) => ({ cert: read(`pki/${name}.crt`), key: read(`pki/${name}.key`) }),
    kubeconfig: (name: string) => credentialsIn(read(`${name}.conf`)),
    files(): Record<string, string> {
      const names = readdirSync(path('.'), { recursive: true, encoding: 'utf8' }).sort();
      return Object.fromEntries(
        names.filter((name) => statSync(path(name)).isFile()).map((name) => [name, read(name)]),
      );
    },
    openssl: (line: string) => execFileSync('openssl', line.split(' '), { cwd: path('pki'), stdio: 'pipe' }).toString(),
    run(more: RunOptions = {}, workflow: Workflow = staged('none')) {
      return run(workflow, { ...options, ...more, config: mergeConfig(options.config, more.config ?? {}) });
    },
  };
}

export function credentialsIn(text: string) {
  const { cluster, user } = currentEntry(parseKubeconfig(text, 'test'), 'test');
  const decoded = (data = '') => Buffer.from(data, 'base64').toString();
  return {
    server: cluster.server,
    token: user.token,
    ca: decoded(cluster['certificate-authority-data']),
    cert: decoded(user['client-certificate-data']),
    key: decoded(user['client-key-data']),
  };
}

type Side = { cert: string; key: string; ca: string };

/** Mutual TLS on loopback. Returns the client's name as the server saw it. */
export async function handshake(serving: Side, { cert, key, ca }: Side, servername = 'kubernetes'): Promise<string> {
  const server = createServer({ ...serving, requestCert: true }, (socket) =>
    socket.end(`${socket.getPeerCertificate().subject.CN}`),
  );
  await once(server.listen(0, '127.0.0.1'), 'listening');
  try {
    const { port } = server.address() as AddressInfo;
    return (await connect({ host: '127.0.0.1', port, servername, cert, key, ca }).toArray()).join('');
  } finally {
    server.close();
  }
}
