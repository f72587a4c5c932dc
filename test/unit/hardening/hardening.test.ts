import { existsSync } from 'node:fs';
import { readFile, rm } from 'node:fs/promises';
import { join } from 'node:path';
import test from 'ava';
import {
  type Config,
  mergeConfig,
  type RunOptions,
  run,
  type TkadmConfiguration,
  validateConfig,
} from '../../../lib/index.js';
import { resolveInit } from '../../../lib/model/documents/resolve.js';
import { withoutHardening } from '../../../lib/model/hardening/flags.js';
import { certs, controlPlane } from '../../../phases/index.js';
import { SELF_CONTAINED, scratchFolder } from '../../support/scratch.js';

type Hardening = TkadmConfiguration['hardening'];

const KEY_FILE = 'etc/kubernetes/pki/hardening/encryption.yaml';
const configWith = (hardening: Hardening, cluster: Config['cluster'] = {}) =>
  mergeConfig(SELF_CONTAINED, { cluster, tkadm: { hardening } });
const resolved = (config: Config) =>
  resolveInit(config, { hostname: 'cp1', criSocket: 'unix:///run/cri.sock' }).config.cluster;
const flagsOf = (hardening: Hardening) => resolved(configWith(hardening)).apiServer.extraArgs?.map(({ name }) => name);

test('each setting works alone, and can be taken out of the profile', (t) => {
  t.deepEqual(resolved(configWith({})), resolved(SELF_CONTAINED));
  t.deepEqual(flagsOf({ podSecurity: {} }), ['admission-control-config-file']);
  t.deepEqual(flagsOf({ encryptSecrets: true }), ['encryption-provider-config']);
  t.is(flagsOf({ auditLog: true })?.filter((name) => !name.startsWith('audit-')).length, 0);
  const off = { podSecurity: { enabled: false }, encryptSecrets: false, auditLog: false };
  t.deepEqual(flagsOf({ profile: 'standard', ...off }), ['profiling']);
  const { controllerManager, scheduler } = resolved(configWith({ disableProfiling: true }));
  for (const { extraArgs } of [controllerManager, scheduler])
    t.deepEqual(extraArgs, [{ name: 'profiling', value: 'false' }]);
});

test('a stored config hardens to itself, and other rules give it another admission file', (t) => {
  const stored = resolved(configWith({ profile: 'standard' }));
  const again = (hardening: Hardening) => resolved(configWith(hardening, stored as Config['cluster']));
  t.deepEqual(again({ profile: 'standard' }), stored);
  t.deepEqual(withoutHardening(stored, { hardening: { profile: 'standard' } }), resolved(SELF_CONTAINED));
  const stricter = again({ profile: 'standard', podSecurity: { enforce: 'restricted' } }).apiServer.extraArgs ?? [];
  const changed = stricter.filter(({ value }) => !stored.apiServer.extraArgs?.some((arg) => arg.value === value));
  t.like(changed, [{ name: 'admission-control-config-file' }]);
  t.is(stricter.length, stored.apiServer.extraArgs?.length ?? 0);
});

test("the user's own flag wins with a warning, and a bad namespace is refused", async (t) => {
  const extraArgs = [{ name: 'encryption-provider-config', value: '/etc/kms.yaml' }];
  const config = configWith({ encryptSecrets: true }, { apiServer: { extraArgs } });
  t.deepEqual(resolved(config).apiServer.extraArgs, extraArgs);
  t.like(validateConfig(config), [{ subject: 'apiServer.extraArgs[0]' }]);
  const root = await scratchFolder(t);
  await run([certs, controlPlane], { root, config });
  t.false(existsSync(join(root, KEY_FILE)));
  t.throws(() => validateConfig(configWith({ podSecurity: { exemptNamespaces: ['a,b'] } })), {
    code: 'invalid-config',
    message: /exemptNamespaces\[0\]/,
  });
});

test('the key is made once, never shown, and neither replaced nor dropped', async (t) => {
  const root = await scratchFolder(t);
  const write = (options: RunOptions = {}) =>
    run([certs, controlPlane], { root, config: configWith({ profile: 'standard' }), ...options });
  const rehearsed = (await write({ dryRun: true })).changes.find(({ target }) => target.endsWith(KEY_FILE));
  t.like(rehearsed, { action: 'create', diff: undefined });
  await t.throwsAsync(write({ skip: ['certs'] }), { code: 'missing-encryption-key' });
  await write();
  t.regex(await readFile(join(root, KEY_FILE), 'utf8'), /secret: \S{44}$/m);
  t.deepEqual((await write()).changes, []);

  const manifest = () => readFile(join(root, 'etc/kubernetes/manifests/kube-apiserver.yaml'), 'utf8');
  const before = await manifest();
  await t.throwsAsync(write({ config: SELF_CONTAINED }), { code: 'encryption-in-use' });
  await rm(join(root, KEY_FILE));
  await t.throwsAsync(write(), { code: 'missing-encryption-key' });
  t.false(existsSync(join(root, KEY_FILE)));
  t.is(await manifest(), before);
});
