import { X509Certificate } from 'node:crypto';
import test from 'ava';
import { parseYaml } from '../../../lib/base/yaml/parse.js';
import { encodeBundle } from '../../../lib/model/pki/bundle.js';
import { createAuthority, crossSign, issueCertificate } from '../../../lib/model/pki/issue.js';
import { generateKey } from '../../../lib/model/pki/keys.js';
import { chainOf } from '../../../lib/model/pki/verify.js';
import { coveredResources, parseEncryption, withEncryptionKey } from '../../../lib/model/rotation/encryption.js';
import { amendTrust } from '../../../lib/model/rotation/trust.js';

const terms = async () => ({ key: await generateKey('ECDSA-P256'), now: new Date(), lifetime: 60_000 });

async function authority(name: string, above = undefined) {
  const own = await terms();
  return { key: own.key, certificate: above ? crossSign(name, above, own) : createAuthority(name, own) };
}

const namesIn = (pem: string) =>
  pem.split(/(?<=END CERTIFICATE-----\n)/).map((one) => new X509Certificate(one).subject.slice(3));

function trustAt(stage, old, next, listed, isAborting = false) {
  const material = { old: { 'ca.crt': `${old.certificate}` }, new: { 'ca.crt': `${next.certificate}` } };
  const pem = encodeBundle(listed.map(({ certificate }) => certificate));
  return namesIn(amendTrust(pem, { subject: 'ca', stage, isAborting, material }, 'test'));
}

test('a list gains the new CA and later loses the old, and keeps what is unrelated', async (t) => {
  const [old, next, other] = await Promise.all(['old', 'new', 'other'].map((name) => authority(name)));
  t.deepEqual(trustAt('trust', old, next, [old, other]), ['old', 'other', 'new']);
  t.deepEqual(trustAt('ready', old, next, [next, old]), ['new', 'old']);
  t.deepEqual(trustAt('drop', old, next, [next, old, other]), ['new', 'other']);
  t.deepEqual(trustAt('drop', old, next, [next, old, other], true), ['old', 'other']);
  t.deepEqual(trustAt('drop', old, next, [other]), ['other']);
});

test('with an old CA go the ones above it and below it, through which its key would still pass', async (t) => {
  const [root, next] = [await authority('root'), await authority('new')];
  const middle = await authority('middle', root);
  const old = await authority('old', middle);
  t.deepEqual(trustAt('drop', old, next, [next, old, root, middle, await authority('below', old)]), ['new']);
});

test('a client that knows only the old CA accepts a new certificate with the cross-signed one behind it', async (t) => {
  const [old, next] = [await authority('old'), await authority('new')];
  const leaf = issueCertificate({ commonName: 'api', usages: ['server'] }, next, await terms());
  const cross = crossSign('new', old, { ...(await terms()), key: next.key });
  t.is(chainOf([leaf], [old.certificate]), undefined);
  t.is(chainOf([leaf, cross], [old.certificate])?.length, 2);
});

const CONFIGURATION = `kind: EncryptionConfiguration
resources:
- resources: [events]
  providers: [{identity: {}}, {aesgcm: {keys: [{name: older, secret: x}]}}]
- resources: [secrets, '*.apps']
  providers: [{aescbc: {keys: [{name: old, secret: x}, {name: older, secret: y}]}}, {identity: {}}]
`;

function providersAt(text: string, place) {
  const { resources } = parseYaml(
    withEncryptionKey(parseEncryption(text, 'file'), { name: 'new', secret: 'z' }, place),
    'file',
  );
  const describe = ([kind, { keys = [] }]) => [kind, ...keys.map(({ name }) => name)].join(' ');
  return resources.map(({ providers }) => providers.flatMap(Object.entries).map(describe).join(', '));
}

test('the new encryption key keeps the cipher, and what was left in the clear stays so', (t) => {
  t.deepEqual(providersAt(CONFIGURATION, 'last'), ['identity, aesgcm older', 'aescbc old older, identity, aescbc new']);
  t.deepEqual(providersAt(CONFIGURATION, 'first'), [
    'identity, aesgcm older',
    'aescbc new, aescbc old older, identity',
  ]);
  t.deepEqual(providersAt(CONFIGURATION, 'alone'), ['identity', 'aescbc new, identity']);
  t.deepEqual(providersAt('resources: [{resources: [secrets], providers: [{identity: {}}]}]', 'first'), [
    'secretbox new, identity',
  ]);
  t.deepEqual(coveredResources(parseEncryption(CONFIGURATION, 'file')).at(-1), { plural: '*', group: 'apps' });
});

test('a KMS provider and a broken file are refused, without quoting the file', (t) => {
  const kms = CONFIGURATION.replace('{identity: {}}]', '{kms: {name: vault}}]');
  t.throws(() => parseEncryption(kms, 'file'), { code: 'unsafe-change', message: /KMS provider/ });
  t.throws(() => parseEncryption('secret: [hunter2', 'file'), {
    message: 'Nothing was changed: file is not an EncryptionConfiguration',
  });
});
