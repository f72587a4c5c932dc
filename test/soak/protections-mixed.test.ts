// The steps that docs/hardening.md gives for several control planes, and for kubeadm.

import { randomBytes } from 'node:crypto';
import type { ExecutionContext } from 'ava';
import {
  addUpgradeImages,
  controlPlaneArguments,
  eventually,
  hostTest,
  installPodNetwork,
  joinArguments,
  KUBERNETES_VERSION,
  PREVIOUS_KUBERNETES_VERSION,
  type TestHost,
} from '../hosts/index.js';
import { etcdctl, VERSION_FLAG } from '../support/control-planes.js';
import { copyFiles, nodeFiles, nodeNames, tkadmJson, writeConfig } from '../support/hosts.js';
import { serverVersion, TARGET } from '../support/rollouts.js';

const FOLDER = '/etc/kubernetes/pki/hardening';
const hardening = { profile: 'standard' };

/** Each API server refuses a privileged pod, encrypts a new Secret, and reads those of the others. */
async function checkHardened(t: ExecutionContext, planes: readonly TestHost[]) {
  for (const writer of planes) {
    const own = (host: TestHost, ...args: string[]) => host.kubectl(`--server=https://${host.ipv4}:6443`, ...args);
    await eventually(() => own(writer, 'get', 'serviceaccount', 'default'), { what: 'the default service account' });
    await t.throwsAsync(own(writer, 'run', 'root', '--image=x', '--privileged'), { message: /violates PodSecurity/ });
    const name = `probe-${randomBytes(4).toString('hex')}`;
    await own(writer, 'create', 'secret', 'generic', name, '--from-literal=word=swordfish');
    t.regex(await etcdctl(writer, 'get', `/registry/secrets/default/${name}`), /k8s:enc:secretbox/);
    for (const reader of planes)
      t.is(atob(await own(reader, 'get', 'secret', name, '-o=jsonpath={.data.word}')), 'swordfish');
  }
}

hostTest('two running control planes are hardened, and their approvers outlast a power cut', async (t, lab) => {
  const { cp1, cp2, w1 } = await lab.up({ cp1: 11, cp2: 12, w1: 21 });
  const planes = [cp1, cp2];
  const printed = await cp1.tkadm('init', VERSION_FLAG, `--control-plane-endpoint=${cp1.ipv4}`, '--upload-certs');
  await cp2.tkadm(...controlPlaneArguments(printed));
  const config = await writeConfig(cp1, { TkadmConfiguration: { hardening, nodePasswords: true } });
  const before = await nodeFiles(cp1);
  t.like((await tkadmJson(cp1, 'apply', '--yes', '--config', config)).json.error, { code: 'unsafe-change' });
  t.is(await nodeFiles(cp1), before);

  const key = { secretbox: { keys: [{ name: 'key1', secret: randomBytes(32).toString('base64') }] } };
  const writeKeys = async (...providers: object[]) => {
    const resources = [{ resources: ['secrets'], providers }];
    const text = JSON.stringify({
      apiVersion: 'apiserver.config.k8s.io/v1',
      kind: 'EncryptionConfiguration',
      resources,
    });
    for (const host of planes) await host.writeFile(`${FOLDER}/encryption.yaml`, text, 0o600);
  };
  await writeKeys({ identity: {} }, key);
  await cp1.tkadm('apply', '--yes', '--config', config);
  await cp2.tkadm('apply', '--yes');
  await writeKeys(key, { identity: {} });

  await Promise.all(planes.map((host) => host.powerOff()));
  await Promise.all(planes.map((host) => host.powerOn()));
  await checkHardened(t, planes);
  await w1.tkadm(...joinArguments(printed));
  const verdicts = await Promise.all(planes.map((host) => host.sh('journalctl -u tkadm-approver')));
  t.regex(verdicts.join('\n'), /Approved the CSR .* password of w1/);
});

hostTest('kubeadm upgrades a hardened cluster and joins a control plane, and both stay hardened', async (t, lab) => {
  const { cp1 } = await lab.up({ cp1: 11 }, { version: PREVIOUS_KUBERNETES_VERSION });
  await addUpgradeImages(cp1);
  const ClusterConfiguration = {
    kubernetesVersion: `v${PREVIOUS_KUBERNETES_VERSION}`,
    controlPlaneEndpoint: cp1.ipv4,
    networking: { podSubnet: '10.244.0.0/16' },
  };
  const config = await writeConfig(cp1, { ClusterConfiguration, TkadmConfiguration: { hardening } });
  const printed = await cp1.tkadm('init', '--config', config, '--upload-certs');
  await Promise.all([installPodNetwork(cp1, [cp1]), cp1.use(KUBERNETES_VERSION, { only: 'programs' })]);
  await cp1.kubectl('wait', '--for=create', 'serviceaccount/default', '-n=kube-system');
  await cp1.kubeadm('upgrade', 'apply', TARGET, '--yes');
  t.is(await serverVersion(cp1), TARGET);

  const { cp2 } = await lab.up({ cp2: 12 });
  await copyFiles(cp1, cp2, (await cp1.sh(`ls ${FOLDER}/*`)).trim().split('\n'));
  await cp2.kubeadm(...controlPlaneArguments(printed));
  t.deepEqual(await nodeNames(cp1), ['cp1', 'cp2']);
  await checkHardened(t, [cp1, cp2]);
});
