import { randomBytes } from 'node:crypto';
import { readFile } from 'node:fs/promises';
import { withSession } from '../../lib/engine/session.js';
import { dumpConfig } from '../../lib/index.js';
import { ownAccess, readTls } from '../../lib/ports/etcd/access.js';
import { callEtcd } from '../../lib/ports/etcd/rpc.js';
import { programTest, runCommand } from '../hosts/index.js';
import { scriptedApi } from '../support/scripted-api.js';
import { savedNode } from '../unit/backup/support.js';
import { TKADM } from '../unit/cli/support.js';

const MEBIBYTES = 512;
const MOST_BYTES = 150e6;

programTest(`backing up and reading ${MEBIBYTES} MiB of etcd data takes less than 150 MB of memory`, async (t) => {
  const { root, config, put } = await savedNode(t);
  t.timeout(600_000);
  await withSession({ root }, async ({ host, gate: { signal } }) => {
    const access = await ownAccess(host, undefined);
    const target = { endpoint: access.endpoints[0] ?? '', tls: await readTls(host, access), signal };
    for (let key = 0; key < MEBIBYTES; key++) {
      const fields = { key: Buffer.from(`${key}`), value: randomBytes(2 ** 20) };
      await callEtcd(host, target, { method: 'put', fields, read: () => {} });
    }
  });
  // It stands in for the API server, so that the API client's memory counts too.
  const api = await scriptedApi(t, [
    { body: { data: { ClusterConfiguration: dumpConfig({ cluster: config.cluster }) } } },
  ]);
  await put('/kubeconfig', api.kubeconfig);
  await put('/passphrase', 'correct horse');
  await put(
    '/peak.cjs',
    `process.on('exit', () => require('fs').writeFileSync(__dirname + '/peak', /VmHWM:\\s*(\\d+)/.exec(require('fs').readFileSync('/proc/self/status', 'utf8'))[1]))`,
  );

  for (const command of [
    ['backup', '--kubeconfig=/kubeconfig'],
    ['backup', 'verify'],
  ]) {
    const flags = [`--rootfs=${root}`, '--file=/saved', '--passphrase-file=/passphrase', '-o=json'];
    const started = Date.now();
    const printed = await runCommand([process.execPath, '--require', `${root}/peak.cjs`, TKADM, ...command, ...flags]);
    const peak = Number(await readFile(`${root}/peak`, 'utf8')) * 1024;
    t.log(`${command.join(' ')}: ${Math.round(peak / 1e6)} MB, ${(Date.now() - started) / 1000} s`);
    t.true(JSON.parse(printed).snapshotSize > MEBIBYTES * 2 ** 20);
    t.true(peak < MOST_BYTES);
  }
});
