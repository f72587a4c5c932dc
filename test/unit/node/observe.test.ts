import test from 'ava';
import { withSession } from '../../../lib/engine/session.js';
import { run } from '../../../lib/index.js';
import { kubeconfigPath, manifestPath } from '../../../lib/model/paths.js';
import { observeNode } from '../../../lib/node/observe/observe.js';
import { apply, upgradeNode } from '../../../phases/index.js';
import { imaginaryNode } from '../../support/imaginary-node.js';
import { controlPlaneFiles } from '../upgrade/support.js';

const CONTROL_PLANE = ['kube-apiserver', 'kube-controller-manager', 'kube-scheduler'].map(manifestPath);
const observe = (options) => withSession(options, ({ host }) => observeNode(host));
const remove = ({ host }, ...paths) => Promise.all(paths.map((path) => host.remove(path)));

test("a control plane's files tell its name, its address and its cluster's version and certificates", async (t) => {
  const { options } = await controlPlaneFiles(t, {
    init: { nodeRegistration: { name: 'other' }, localAPIEndpoint: { bindPort: 7443 } },
    cluster: {
      kubernetesVersion: 'v1.33.4',
      certificatesDir: '/srv/pki',
      apiServer: { extraArgs: [{ name: 'client-ca-file', value: '/etc/clients/ca.crt' }] },
    },
  });
  t.like(await observe(options), {
    role: 'control-plane',
    name: 'other',
    endpoint: { advertiseAddress: '192.0.2.11', bindPort: 7443 },
    cluster: { kubernetesVersion: 'v1.33.4', certificatesDir: '/srv/pki' },
  });
});

test('a damaged file is listed, and hides nothing else', async (t) => {
  const { options } = await controlPlaneFiles(t);
  for (const path of [manifestPath('kube-scheduler'), kubeconfigPath('kubelet')])
    await options.host.writeFile(path, Buffer.from('spec: ['), 0o600);
  const { role, manifests, damage } = await observe(options);
  t.is(role, 'control-plane');
  t.deepEqual([...manifests.keys()], ['etcd', 'kube-apiserver', 'kube-controller-manager']);
  t.deepEqual([...damage.keys()].sort(), [kubeconfigPath('kubelet'), manifestPath('kube-scheduler')]);
});

test('a host with only an etcd manifest is no node, and with a kubelet.conf it is a worker', async (t) => {
  t.is((await observe({ host: (await imaginaryNode(t)).host })).role, 'none');
  const { options } = await controlPlaneFiles(t);
  await remove(options, ...CONTROL_PLANE, kubeconfigPath('scheduler'));
  t.is((await observe(options)).role, 'worker');
  await remove(options, kubeconfigPath('kubelet'));
  t.is((await observe(options)).role, 'none');
});

test("a control plane that has lost its API server's manifest, or all of them, is not upgraded as a worker", async (t) => {
  for (const lost of [[manifestPath('kube-apiserver')], CONTROL_PLANE]) {
    const { options } = await controlPlaneFiles(t);
    await remove(options, ...lost);
    t.like(await observe(options), { role: 'control-plane', endpoint: { advertiseAddress: '192.0.2.11' } });
    for (const workflow of [upgradeNode, apply])
      await t.throwsAsync(run(workflow, options), { code: 'missing-manifest', message: /kube-apiserver\.yaml/ });
  }
});
