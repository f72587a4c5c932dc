import { cordon, isCordonedByTkadm, uncordon } from '../../../lib/operations/nodes/cordon.js';
import { labelNode, ownLabelsAndTaints } from '../../../lib/operations/nodes/labels.js';
import { programTest } from '../../hosts/index.js';
import { shared } from '../../support/shared-plane.js';
import { addNode, addSettledNode, api, getNode, patchNode, succeed } from './support.js';

const ROLE = 'node-role.kubernetes.io/control-plane';
const GPU = { key: 'gpu', value: 'a', effect: 'NoSchedule' } as const;

const label = (name: string, wanted: object, dryRun = false) =>
  succeed((ports) => labelNode(ports, name, { isControlPlane: false, ...wanted }), { dryRun });
const own = async (name: string) => ownLabelsAndTaints(await getNode(name));
const asKubelet = async (name: string, body: object) => {
  const kubeconfig = await (await shared()).kubeconfigFor({ user: `system:node:${name}`, groups: ['system:nodes'] });
  return api('PATCH', `/api/v1/nodes/${name}`, body, kubeconfig);
};

programTest('a later run undoes a cordon, and neither is done twice or in a dry run', async (t) => {
  await addNode('c1');
  for (const [step, isCordoned] of [
    [cordon, true],
    [uncordon, false],
  ] as const) {
    for (const dryRun of [true, false])
      t.deepEqual((await succeed((ports) => step(ports, 'c1'), { dryRun })).changes, ['update Node c1']);
    t.deepEqual((await succeed((ports) => step(ports, 'c1'))).changes, []);
    const node = await getNode('c1');
    t.is(isCordonedByTkadm(node), isCordoned);
    t.is(node.spec?.unschedulable ?? false, isCordoned);
    t.is(node.metadata?.annotations?.['tkadm/cordoned'] !== undefined, isCordoned);
  }
});

programTest("an administrator's cordon stays, also with a stale or a kubelet's mark", async (t) => {
  await addNode('c2');
  async function staysCordoned() {
    t.false(isCordonedByTkadm(await getNode('c2')));
    await succeed((ports) => cordon(ports, 'c2').then(() => uncordon(ports, 'c2')));
    t.true((await getNode('c2')).spec?.unschedulable);
  }
  await succeed((ports) => cordon(ports, 'c2'));
  await patchNode('c2', { spec: { unschedulable: null } });
  await patchNode('c2', { spec: { unschedulable: true } });
  await staysCordoned();
  await staysCordoned();
  for (const mark of ['v1', '{']) {
    await asKubelet('c2', { metadata: { annotations: { 'tkadm/cordoned': mark } } });
    await staysCordoned();
  }
});

programTest('labels and taints are added and changed, and only prune removes the former ones', async (t) => {
  await addSettledNode('l1', { 'kubernetes.io/os': 'linux' });
  const theirs = { key: 'theirs', effect: 'NoSchedule' };
  await patchNode('l1', { metadata: { labels: { found: 'x', theirs: 'x' } }, spec: { taints: [theirs] } });
  await label('l1', { labels: { disk: 'hdd', found: 'x', 'kubernetes.io/os': 'linux' }, taints: [GPU] });
  const bare = { key: 'gpu', effect: 'NoSchedule' };
  await label('l1', { taints: [bare], labels: { disk: 'hdd', found: 'x', 'kubernetes.io/os': 'linux' } });
  const { infos } = await label('l1', { labels: { disk: 'ssd' } });
  t.regex(infos.join(), /^l1 keeps the label found, the taint gpu:NoSchedule,/);
  t.deepEqual(await own('l1'), { labels: { disk: 'ssd', found: 'x', theirs: 'x' }, taints: [theirs, bare] });

  t.deepEqual((await label('l1', { prune: true })).changes, ['update Node l1']);
  t.deepEqual(await own('l1'), { labels: { theirs: 'x' }, taints: [theirs] });
  t.notRegex(JSON.stringify({ ...(await getNode('l1')).metadata, managedFields: [] }), /tkadm/);
  t.is((await getNode('l1')).metadata?.labels?.['kubernetes.io/os'], 'linux');
  t.deepEqual((await label('l1', { prune: true })).changes, []);
  t.deepEqual((await label('absent', { labels: { a: 'b' } }, true)).changes, ['update Node absent']);
});

programTest('prune does not follow a record that a kubelet changed', async (t) => {
  await addSettledNode('l2', {}, { taints: [GPU] });
  await label('l2', { labels: { disk: 'ssd' } });
  const record = JSON.stringify({ version: 1, labels: [], taints: ['gpu:NoSchedule'] });
  await asKubelet('l2', { metadata: { annotations: { 'tkadm/labels-and-taints': record } } });
  const labels = { 'tkadm.node-restriction.kubernetes.io/record': 'x' };
  await t.throwsAsync(asKubelet('l2', { metadata: { labels } }), { message: /not allowed to modify labels/ });
  await label('l2', { prune: true });
  t.deepEqual((await own('l2')).taints, [GPU]);
});

programTest('what is imported changes nothing, and only a list without it untaints a control plane', async (t) => {
  const taint = { key: ROLE, effect: 'NoSchedule' };
  await addSettledNode('cp', { 'from-a-flag': 'x' }, { taints: [taint] });
  const labels = { 'node-role.kubernetes.io/worker': '' };
  await patchNode('cp', { metadata: { labels: { ...labels, [ROLE]: '' } } });
  async function imports(expected: object) {
    t.deepEqual(await own('cp'), expected);
    t.deepEqual((await label('cp', { ...expected, isControlPlane: true, prune: true })).changes, []);
  }
  await imports({ labels });
  await label('cp', { labels, taints: [taint, GPU], isControlPlane: true });
  await imports({ labels, taints: [taint, GPU] });
  await label('cp', { labels, isControlPlane: true, prune: true });
  await imports({ labels });
  await label('cp', { labels, taints: [], isControlPlane: true });
  await imports({ labels, taints: [] });
});
