import { X509Certificate } from 'node:crypto';
import test, { type ExecutionContext } from 'ava';
import { withSession } from '../../../lib/engine/session.js';
import { createCertificateAuthority, parseConfig, run } from '../../../lib/index.js';
import { createAuthority } from '../../../lib/model/pki/issue.js';
import { parseKey } from '../../../lib/model/pki/keys.js';
import { manifestSteps } from '../../../lib/node/changes/manifests.js';
import {
  certs,
  checkExpiration,
  controlPlane,
  createPlan,
  createPlanSecrets,
  init,
  renewCertificates,
} from '../../../phases/index.js';
import { imaginaryNode } from '../../support/imaginary-node.js';
import { configOf, contextOf, controlPlaneFiles } from '../upgrade/support.js';
import { DAY, daysAhead, scratchNode, staged } from './support.js';

const PKI = '/etc/kubernetes/pki';
const MANAGER = 'manifests/kube-controller-manager.yaml';
const authority = (commonName: string, more = {}) =>
  createCertificateAuthority({ commonName, algorithm: 'ECDSA-P256', ...more });
const [old, next] = await Promise.all([authority('old', { validityPeriod: '480h' }), authority('next')]);

async function nodeWith(t: ExecutionContext, bundle: string, key: string) {
  const node = scratchNode(t);
  node.write('pki/ca.crt', bundle);
  node.write('pki/ca.key', key);
  await node.run({}, staged('none', [certs, controlPlane]));
  return node;
}

for (const [place, own] of Object.entries({ first: old, second: next })) {
  test(`the controller manager signs with one certificate when the key is the ${place}'s of a bundle`, async (t) => {
    const node = await nodeWith(t, old.certificate + next.certificate, own.key);
    t.is(node.read('pki/ca-signer.crt'), own.certificate);
    t.regex(node.read(MANAGER), /--cluster-signing-cert-file=\S+\/ca-signer.crt$/m);
    t.regex(node.read(MANAGER), /--root-ca-file=\S+\/ca.crt$/m);
    const { certificateAuthorities } = await checkExpiration(node.options);
    t.is(
      Date.parse(`${certificateAuthorities[0]?.expirationDate}`),
      Date.parse(new X509Certificate(own.certificate).validTo),
    );
  });
}

test('a single certificate gets no file of its own', async (t) => {
  const node = await nodeWith(t, next.certificate, next.key);
  t.false('pki/ca-signer.crt' in node.files());
  t.regex(node.read(MANAGER), /--cluster-signing-cert-file=\S+\/ca.crt$/m);
});

test('a renewal follows a swapped key, also in the file that the controller manager signs with', async (t) => {
  const node = await nodeWith(t, old.certificate + next.certificate, old.key);
  node.write('pki/ca.key', next.key);
  await renewCertificates(node.options);
  t.is(node.read('pki/ca-signer.crt'), next.certificate);
  t.is(node.certificate('apiserver').issuer, 'CN=next');
});

test('of two certificates for one key, the renewed one signs after the old one has expired', async (t) => {
  const renewed = createAuthority('old', { key: parseKey(old.key, 'test'), now: new Date(), lifetime: 900 * DAY });
  const node = await nodeWith(t, old.certificate + renewed, old.key);
  t.is(node.read('pki/ca-signer.crt'), `${renewed}`);
  await t.notThrowsAsync(renewCertificates({ ...node.options, clock: daysAhead(30) }));
});

test('apply and upgrades move the flag when the CA becomes a bundle, and back when it stops being one', async (t) => {
  const { options, warnings } = await controlPlaneFiles(t);
  await withSession(options, async (session) => {
    const { host } = session;
    const single = `${await host.readText(`${PKI}/ca.crt`)}`;
    for (const [content, file] of [
      [next.certificate + single, 'ca-signer.crt'],
      [single, 'ca.crt'],
    ] as const) {
      await host.ensureFile({ path: `${PKI}/ca.crt`, content, mode: 0o644 });
      let after = '';
      for (const etcd of ['same', 'release'] as const) {
        const steps = await manifestSteps(contextOf(session), configOf({}).cluster, etcd);
        t.deepEqual(
          steps.map(({ name }) => name),
          ['kube-controller-manager'],
        );
        after = `${steps[0]?.files.find(({ path }) => path.endsWith(MANAGER))?.after}`;
        t.true(after.includes(`--cluster-signing-cert-file=${PKI}/${file}\n`));
      }
      await host.ensureFile({ path: `/etc/kubernetes/${MANAGER}`, content: after, mode: 0o600 });
    }
  });
  t.deepEqual(warnings, []);
});

test('a planned file carries a bundle to its control plane', async (t) => {
  const cluster = { controlPlaneEndpoint: '192.0.2.10:6443', encryptionAlgorithm: 'ECDSA-P256' } as const;
  const made = await createPlanSecrets({ config: { cluster } });
  const files = { ...made.files, 'ca.crt': old.certificate + next.certificate, 'ca.key': next.key };
  const controlPlanes = [{ name: 'cp1', address: '192.0.2.11' }];
  const { nodes, certificateKey } = createPlan({ secrets: { ...made, files }, config: { cluster }, controlPlanes });
  const file = parseConfig(nodes[0]?.file ?? '');
  const { host } = await imaginaryNode(t);
  const config = { ...file, init: { ...file.init, certificateKey } };
  const withoutKubelet = { ...init, phases: init.phases.slice(0, 5) };
  await run(withoutKubelet, { host, config });
  t.is(`${await host.readFile(`${PKI}/ca-signer.crt`)}`, next.certificate);
  t.regex(`${await host.readFile(`/etc/kubernetes/${MANAGER}`)}`, /ca-signer.crt/);
});
