import { createHash, createPublicKey } from 'node:crypto';
import test from 'ava';
import fc from 'fast-check';
import { encodeBundle, parseBundle } from '../../../lib/model/pki/bundle.js';
import { createAuthority, issueCertificate, reissueCertificate } from '../../../lib/model/pki/issue.js';
import { createKeySource } from '../../../lib/model/pki/key-source.js';
import { algorithmOf, encodeKey, generateKey, parseKey } from '../../../lib/model/pki/keys.js';
import { caPins, matchesPins } from '../../../lib/model/pki/pins.js';
import { chainOf, expiryOf, missingNames, subjectOf } from '../../../lib/model/pki/verify.js';
import { DAY } from './support.js';

async function authority(algorithm: Parameters<typeof generateKey>[0] = 'ECDSA-P256') {
  const key = await generateKey(algorithm);
  return { key, certificate: createAuthority('ca', { key, now: new Date(), lifetime: DAY }) };
}

test('any identity and dates read back as they were given, also after reissuing', async (t) => {
  const signers = await Promise.all([authority(), authority('ECDSA-P384'), authority('RSA-2048')]);
  const key = await generateKey('ECDSA-P256');
  const name = fc.oneof(fc.string({ minLength: 1, maxLength: 200 }), fc.string({ unit: 'grapheme', minLength: 1 }));
  const identities = fc.record({
    commonName: name,
    organizations: fc.uniqueArray(name, { maxLength: 3 }),
    dnsNames: fc.array(
      fc.oneof(
        fc.domain(),
        fc.domain().map((domain) => `*.${domain}`),
      ),
    ),
    addresses: fc.array(fc.oneof(fc.ipV4(), fc.constantFrom('::1', 'fd00::1:0', '2001:db8::'))),
    usages: fc.constant(['server' as const]),
  });
  const seconds = fc.integer({ min: 1, max: 2_000_000_000 }).map((count) => count * 1000);
  const property = fc.property(
    identities,
    fc.constantFrom(...signers),
    seconds,
    seconds,
    (identity, signer, start, lifetime) => {
      const terms = { key, now: new Date(start + DAY), lifetime };
      const first = issueCertificate(identity, signer, terms);
      return [first, reissueCertificate(first, signer, terms)].every((certificate) => {
        const subject = subjectOf(certificate);
        t.is(subject.commonName, identity.commonName);
        t.deepEqual(subject.organizations.sort(), [...identity.organizations].sort());
        t.deepEqual(missingNames(certificate, identity), []);
        t.is(Date.parse(certificate.validFrom), start + DAY - 300_000);
        t.is(expiryOf(certificate).getTime(), start + DAY + lifetime);
        return certificate.checkPrivateKey(key) && !certificate.ca && chainOf([certificate], [signer.certificate]);
      });
    },
  );
  fc.assert(property, { seed: 1, numRuns: 150 });
});

test("a CA of the same name but another key is not a certificate's issuer", async (t) => {
  const [ours, other] = await Promise.all([authority(), authority()]);
  const leaf = issueCertificate({ commonName: 'a', usages: ['client'] }, ours, {
    ...other,
    now: new Date(),
    lifetime: DAY,
  });
  t.is(chainOf([leaf, ours.certificate], [other.certificate]), undefined);
  t.deepEqual(chainOf([leaf], [other.certificate, ours.certificate]), [leaf]);
});

for (const algorithm of ['RSA-2048', 'RSA-3072', 'ECDSA-P256', 'ECDSA-P384'] as const) {
  test(`a ${algorithm} key is written in kubeadm's form, and read in PKCS#8 too`, async (t) => {
    const key = await generateKey(algorithm);
    const pkcs8 = `${key.export({ type: 'pkcs8', format: 'pem' })}`;
    t.is(algorithmOf(key), algorithm);
    t.true(encodeKey(key).startsWith(`-----BEGIN ${algorithm.startsWith('RSA') ? 'RSA' : 'EC'} PRIVATE KEY`));
    for (const pem of [encodeKey(key), pkcs8, `note\n${pkcs8}`.replaceAll('\n', '\r\n')])
      t.true(parseKey(pem, 'k').equals(key));
  });
}

test('an encrypted or damaged key or certificate is refused by name', async (t) => {
  const { key, certificate } = await authority();
  for (const type of ['pkcs8', 'sec1'] as const) {
    const pem = `${key.export({ type, format: 'pem', cipher: 'aes-128-cbc', passphrase: 'secret' })}`;
    t.throws(() => parseKey(pem, 'a.key'), { code: 'invalid-key', message: /a\.key.*encrypted/ });
  }
  const damaged = (pem: string) => pem.replace(/\n.{8}/, '\n');
  t.throws(() => parseKey(damaged(encodeKey(key)), 'a.key'), { message: /damaged/ });
  t.throws(() => parseBundle(`${certificate}${damaged(`${certificate}`)}`, 'a.crt'), { message: /certificate 2/ });
  t.throws(() => parseBundle('', 'a.crt'), { code: 'invalid-certificate', message: /a\.crt/ });
});

test('any certificate of a bundle may match a pin, in any letter case', async (t) => {
  const [first, second] = await Promise.all([authority(), authority()]);
  const spki = createPublicKey(second.key).export({ type: 'spki', format: 'der' });
  const pin = `sha256:${createHash('sha256').update(spki).digest('hex')}`;
  const bundle = encodeBundle([first.certificate, second.certificate]);
  t.is(caPins(bundle)[1], pin);
  t.true(matchesPins(bundle, [pin.toUpperCase()]));
  t.false(matchesPins(`${first.certificate}`, [pin]));
  t.false(matchesPins(bundle, []));
});

test('a key source hands each key out once, and starts none after its run has ended', async (t) => {
  const ended = new AbortController();
  const source = createKeySource('ECDSA-P256', ended.signal);
  source.prepare(5);
  const keys = await Promise.all(Array.from({ length: 8 }, source.take));
  t.is(new Set(keys.map(encodeKey)).size, 8);
  source.prepare(10);
  ended.abort();
  const rest = await Promise.allSettled(Array.from({ length: 10 }, source.take));
  t.true(rest.filter(({ status }) => status === 'fulfilled').length <= 3);
});
