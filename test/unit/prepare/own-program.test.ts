import { readFile, stat } from 'node:fs/promises';
import { dirname, resolve } from 'node:path';
import test from 'ava';
import { OLDEST_NODE, OWN_VERSION } from '../../../lib/base/versions/own.js';
import { withSession } from '../../../lib/engine/session.js';
import { type Host, type RunOptions, run } from '../../../lib/index.js';
import { ownCommand, tkadmCommands } from '../../../lib/ports/host/own-command.js';
import { prepare } from '../../../phases/index.js';
import { installTkadm } from '../../../phases/workflows/cluster/own-program.js';
import { imaginarySystem } from './support.js';

const SCRIPT = resolve('dist/bin/tkadm.js');
const COPY = '/opt/tkadm/tkadm';
const commandOn = (host?: Host) => withSession({ host }, (session) => ownCommand(session.host));
const install = (host: Host, options?: RunOptions) => run({ ...prepare, phases: [installTkadm] }, { host, ...options });

test("the library knows the package's version, and the Node.js that it needs", async (t) => {
  const { version, engines } = JSON.parse(await readFile('package.json', 'utf8'));
  t.deepEqual([OWN_VERSION, OLDEST_NODE], [`v${version}`, `${engines.node.replace('>=', '')}.0`]);
});

test("other files at this program's paths are not taken for it", async (t) => {
  // Not the one that is chosen, which depends on whether this checkout is in a temporary folder.
  const firstOn = (host?: Host) => withSession({ host }, async (session) => (await tkadmCommands(session.host))[0]);
  t.deepEqual(await firstOn(), [process.execPath, SCRIPT]);
  const { host } = await imaginarySystem({ files: { [SCRIPT]: await readFile(SCRIPT) }, programs: ['tkadm'] });
  await host.makeDirectory(dirname(process.execPath), 0o755);
  await host.writeFile(process.execPath, Buffer.from('an older Node.js'), 0o755);
  t.deepEqual(await firstOn(host), ['/usr/bin/tkadm']);

  const { size, mtimeMs: modifiedAt } = await stat(process.execPath);
  const sameNode: Host = {
    ...host,
    stat: async (path) =>
      path === process.execPath ? { type: 'file', mode: 0o755, size, modifiedAt } : host.stat(path),
  };
  t.deepEqual(await firstOn(sameNode), [process.execPath, SCRIPT]);
  await host.writeFile(SCRIPT, Buffer.from('an older tkadm'), 0o755);
  t.deepEqual(await firstOn(sameNode), ['/usr/bin/tkadm']);
});

test('a Node.js that is too old is named, and an executable of another version replaces no copy', async (t) => {
  const { host } = await imaginarySystem({
    files: { '/media/tkadm': 'another', [COPY]: 'the old one' },
    programs: ['node'],
    answers: { 'node --version': 'v18.19.0\n', 'tkadm-next version': 'tkadm version: v9.0.0 (Node.js)' },
  });
  const message = /\/media\/tkadm is tkadm v9.0.0.*\/usr\/bin\/node is v18.19.0/;
  await t.throwsAsync(install(host, { programs: '/media' }), { code: 'missing-program', message });
  t.deepEqual([await host.list('/opt/tkadm'), await host.readText(COPY)], [['tkadm'], 'the old one']);
});

test('a tkadm in a temporary folder does not count', async (t) => {
  const { host } = await imaginarySystem({
    files: { '/media/tkadm': 'this one', '/tmp/tkadm': '' },
    facts: { env: { PATH: '/tmp' } },
    answers: { tkadm: `tkadm version: ${OWN_VERSION}` },
  });
  await host.writeFile('/tmp/tkadm', new Uint8Array(), 0o755);
  await install(host, { programs: '/media' });
  t.deepEqual(await commandOn(host), [COPY]);
});

test('an outdated copy hands over to a tkadm that the user has installed since', async (t) => {
  const answers = { tkadm: `tkadm version: ${OWN_VERSION}` };
  const { host } = await imaginarySystem({ files: { [COPY]: 'the old one' }, programs: ['tkadm'], answers });
  const exec: Host['exec'] = async (command) =>
    command.command === COPY ? { code: 0, stdout: 'tkadm version: v0.0.1', stderr: '' } : host.exec(command);
  await install({ ...host, exec });
  t.regex((await host.readText(COPY)) ?? '', /^exec \/usr\/bin\/tkadm "\$@"$/m);
});
