// A node's files through each stage of a rotation. Restarts are only reported, as in a preview.
import { X509Certificate } from 'node:crypto';
import test from 'ava';
import { createMemoryHost, run } from '../../../lib/index.js';
import { issueCertificate } from '../../../lib/model/pki/issue.js';
import { encodeKey, generateKey } from '../../../lib/model/pki/keys.js';
import { namesIn, subjectOf } from '../../../lib/model/pki/verify.js';
import { stagesOf } from '../../../lib/model/rotation/rotation.js';
import { signerIn } from '../../../lib/operations/rotation/ca/authorities.js';
import { authorities } from '../../../lib/operations/rotation/ca/index.js';
import { rotateNode, withNode } from '../../../lib/operations/rotation/node.js';
import { serviceAccountKey } from '../../../lib/operations/rotation/service-account/index.js';
import { unitCommandLine, wordsOfUnitCommand } from '../../../lib/ports/host/own-command.js';
import { certs, controlPlane, etcd, kubeconfig } from '../../../phases/index.js';

const PKI = '/etc/kubernetes/pki';
const CRI = {
  '/var/lib/kubelet/kubeadm-flags.env': 'KUBELET_KUBEADM_ARGS="--container-runtime-endpoint=unix:///run/cri.sock"',
};

async function controlPlaneWith(subject, procedure) {
  const host = await createMemoryHost({ files: CRI });
  const config = { cluster: { kubernetesVersion: 'v1.34.3', encryptionAlgorithm: 'ECDSA-P256' } };
  await run([certs, kubeconfig, etcd, controlPlane], { host, config });
  const material = await withNode({ host }, async (node) => {
    const old = await procedure.present(node, false);
    return { old, new: await procedure.successors(node, old) };
  });
  /** Returns what would be restarted. */
  async function take(stage: string, { isAborting = false, on = host } = {}) {
    const restarts: string[] = [];
    const onEvent = (event) => event.topic === 'restarting' && restarts.push(event.subject);
    const rotation = { subject, stage, isAborting, material, validityPeriod: '1h' };
    await withNode({ host: on, onEvent }, (node) =>
      rotateNode({ ...node, rotation, dryRun: true, isFinishing: false }, procedure),
    );
    return restarts;
  }
  return { host, material, take };
}

const certificatesIn = async (host, path) =>
  (await host.readText(path)).match(/-+BEGIN CERT.*?END CERTIFICATE-+/gs).map((pem) => new X509Certificate(pem));
const textsOf = (host, names) => Promise.all(names.map((name) => host.readText(`${PKI}/${name}`)));

test('each stage changes only its own files, and is nothing to do a second time', async (t) => {
  const { host, material, take } = await controlPlaneWith('ca', authorities);
  const sideOf = ({ publicKey }) =>
    new X509Certificate(material.new['ca.crt']).publicKey.equals(publicKey) ? 'new' : 'old';
  const signerOf = async (name) =>
    (await certificatesIn(host, `${PKI}/${name}.crt`))[0].issuer.includes('-20') ? 'new' : 'old';
  const seen = {};
  for (const stage of stagesOf('ca')) {
    await take(stage);
    t.deepEqual(await take(stage), [], stage);
    const trusted = (await certificatesIn(host, `${PKI}/ca.crt`)).map(sideOf).join('+');
    const flag = /signing-cert-file=.*\/(.*)/.exec(
      await host.readText('/etc/kubernetes/manifests/kube-controller-manager.yaml'),
    )[1];
    seen[stage] = [trusted, flag, await signerOf('apiserver-etcd-client'), await signerOf('apiserver')].join(' ');
  }
  t.deepEqual(seen, {
    trust: 'old+new ca-signer.crt old old',
    sign: 'new+old ca-signer.crt old old',
    clients: 'new+old ca-signer.crt new old',
    servers: 'new+old ca-signer.crt new new',
    ready: 'new+old ca-signer.crt new new',
    drop: 'new ca.crt new new',
  });
  const [, cross] = await certificatesIn(host, `${PKI}/apiserver.crt`);
  t.true(cross.verify(new X509Certificate(material.old['ca.crt']).publicKey));
});

test('the way back ends with the very files that there were, also after a kill between a key and its certificate', async (t) => {
  const { host, take } = await controlPlaneWith('ca', authorities);
  const shared = ['ca.crt', 'ca.key', 'etcd/ca.crt', 'etcd/ca.key', 'front-proxy-ca.crt', 'ca-cross.crt'];
  const before = await textsOf(host, shared);
  await take('clients');
  await host.writeFile(`${PKI}/etcd/peer.key`, Buffer.from(encodeKey(await generateKey('ECDSA-P256'))), 0o600);
  const [peer] = await textsOf(host, ['etcd/peer.crt']);
  for (const stage of stagesOf('ca').slice(1)) await take(stage, { isAborting: true });
  t.deepEqual(await textsOf(host, shared), before);
  t.notDeepEqual(await textsOf(host, ['etcd/peer.crt']), [peer]);
});

test('restarts that a killed run still owed are made, although the files are right', async (t) => {
  const { host, take } = await controlPlaneWith('service-account-key', serviceAccountKey);
  const dying = { ...host, remove: () => Promise.reject(new Error('killed')) };
  await t.throwsAsync(take('trust', { on: dying }));
  t.is((await host.readText(`${PKI}/sa.pub`)).match(/BEGIN/g).length, 2);
  t.deepEqual([await take('trust'), await take('trust')], [['kube-apiserver'], []]);
});

test('what a worker has forged with the old key is not signed again as it is', async (t) => {
  const { host, material, take } = await controlPlaneWith('ca', authorities);
  const key = await generateKey('ECDSA-P256');
  const forged = (identity) =>
    issueCertificate(identity, signerIn(material.old, { file: 'ca' }), { key, now: new Date(), lifetime: 60_000 }) +
    encodeKey(key);
  const node = { commonName: 'system:node:w1', organizations: ['system:masters'], usages: ['client', 'server'] };
  const files = {
    ...CRI,
    [`${PKI}/ca.crt`]: material.old['ca.crt'],
    [`${PKI}/apiserver-kubelet-client.crt`]: forged(node),
    '/etc/kubernetes/admin.conf': await host.readText('/etc/kubernetes/admin.conf'),
    '/var/lib/kubelet/pki/kubelet-client-current.pem': forged(node),
    '/var/lib/kubelet/pki/kubelet-server-current.pem': forged({
      ...node,
      dnsNames: ['w1', 'kubernetes.default'],
      addresses: ['192.0.2.10', '192.0.2.21'],
    }),
  };
  const worker = await createMemoryHost({ files });
  await take('ready', { on: worker });
  const [[client], [server]] = await Promise.all(
    ['client', 'server'].map((use) => certificatesIn(worker, `/var/lib/kubelet/pki/kubelet-${use}-current.pem`)),
  );
  t.deepEqual([subjectOf(client).organizations, namesIn(server)], [['system:nodes'], ['w1', '192.0.2.21']]);
  t.is(await worker.readText(`${PKI}/apiserver-kubelet-client.crt`), files[`${PKI}/apiserver-kubelet-client.crt`]);
  const credential = (text) => /client-certificate-data: .*/.exec(text)[0];
  t.is(
    credential(await worker.readText('/etc/kubernetes/admin.conf')),
    credential(files['/etc/kubernetes/admin.conf']),
  );
  t.is(await worker.stat(`${PKI}/ca.key`), undefined);
});

test("a service's command is read back as it was written", (t) => {
  const words = ['/opt/my node/bin/node', '/srv/100%/$tkadm "new".js'];
  t.deepEqual(wordsOfUnitCommand(unitCommandLine(words)), words);
});
