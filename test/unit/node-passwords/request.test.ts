import { type KeyObject, sign } from 'node:crypto';
import { readFile, stat, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import test from 'ava';
import { withSession } from '../../../lib/engine/session.js';
import type { Identity } from '../../../lib/model/pki/identity.js';
import { generateKey } from '../../../lib/model/pki/keys.js';
import { createSigningRequest } from '../../../lib/model/pki/request.js';
import { ensurePassword, PASSWORD_FILE, verifierOf } from '../../../lib/node/passwords/password.js';
import { claimRequest, readClaim } from '../../../lib/node/passwords/request.js';
import { unitCommandLine } from '../../../lib/ports/host/own-command.js';
import { scratchFolder } from '../../support/scratch.js';

const [key, password, stranger] = [
  await generateKey('RSA-2048'),
  await generateKey('ECDSA-P256'),
  await generateKey('ECDSA-P256'),
];
const good = claimRequest({ nodeName: 'w1', key, password });
const NODE: Identity = { commonName: 'system:node:w1', organizations: ['system:nodes'], usages: ['client'] };
const pem = (identity: Partial<Identity>) => createSigningRequest({ ...NODE, ...identity }, key);

/** Any text as the request, with a proof that is right for it. It also pins the format of a proof. */
function proven(text: string, signer: KeyObject = password) {
  const request = btoa(text);
  const proof = sign('sha256', Buffer.from(`tkadm node password v1\nmine\n${request}`), signer).toString('base64');
  const annotations = { 'tkadm/node-password-verifier': verifierOf(password), 'tkadm/node-password-proof': proof };
  return { metadata: { name: 'mine', annotations }, spec: { ...good.spec, request } };
}

test('a claim names its node and what verifies its password', (t) => {
  const claim = { nodeName: 'w1', verifier: verifierOf(password) };
  t.deepEqual(readClaim(good), claim);
  t.deepEqual(readClaim(proven(pem({}))), claim);
});

test('a proof fits no other key, node or object, and takes the password', (t) => {
  for (const request of [
    { ...good, spec: claimRequest({ nodeName: 'w1', key: stranger, password }).spec },
    { ...good, spec: claimRequest({ nodeName: 'w2', key, password }).spec },
    { ...good, metadata: { ...good.metadata, name: 'copy' } },
    { ...good, metadata: { ...good.metadata, annotations: {} } },
    proven(pem({}), stranger),
  ])
    t.regex(`${readClaim(request)}`, /not signed with the node password/);
});

test("a good proof does not excuse what is not a kubelet's client certificate", (t) => {
  const cases = [
    [{ ...good, spec: { ...good.spec, signerName: 'kubernetes.io/kube-apiserver-client' } }, /signer/],
    [{ ...good, spec: { ...good.spec, usages: ['digital signature', 'client auth', 'server auth'] } }, /usages/],
    [{ ...good, spec: { ...good.spec, usages: undefined } }, /usages/],
    [proven(pem({ organizations: ['system:nodes', 'system:masters'] })), /subject/],
    [proven(pem({ organizations: [] })), /subject/],
    [proven(pem({ commonName: 'kubernetes--w1' })), /subject/],
    [proven(pem({ commonName: 'system:node:' })), /subject/],
    [proven(pem({ commonName: 'system:node:../W1' })), /subject/],
    [proven(pem({ dnsNames: ['w1'] })), /alternative names/],
    [proven(pem({ addresses: ['192.0.2.1'] })), /alternative names/],
    [proven(pem({}) + pem({ commonName: 'system:node:w2' })), /not one signing request/],
    [proven('text'), /not one signing request/],
  ] as const;
  for (const [request, problem] of cases) t.regex(`${readClaim(request as typeof good)}`, problem);
});

test('a password is made once, for root alone, and a bad file is named and kept', async (t) => {
  const root = await scratchFolder(t);
  const path = join(root, PASSWORD_FILE);
  const read = () => withSession({ root }, async ({ host }) => verifierOf(await ensurePassword(host)));
  t.is(await read(), await read());
  t.is((await stat(path)).mode & 0o777, 0o600);
  for (const [text, code] of [
    ['{"formatVersion":1,"privateKey":"x"}', 'invalid-state'],
    ['', 'invalid-state'],
    ['{"formatVersion":2}', 'newer-format'],
  ] as const) {
    await writeFile(path, text);
    await t.throwsAsync(read(), { code });
    t.is(await readFile(path, 'utf8'), text);
  }
});

test('a path with spaces or specifiers reaches systemd whole', (t) => {
  t.is(unitCommandLine(['/bin/node', '/my "x"/100%/$a.js', '--uid=1']), '/bin/node "/my \\"x\\"/100%%/$$a.js" --uid=1');
});
