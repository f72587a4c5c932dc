import { hostTest, startLoadBalancer } from '../hosts/index.js';
import { memberNames, writeAndRead } from '../support/control-planes.js';
import { nodeFiles, nodeNames } from '../support/hosts.js';
import { clusterId, generatePlan, nodesWithRole } from '../support/plans.js';

hostTest('three control planes and a worker start at once, and the first rejoins after it is wiped', async (t, lab) => {
  const { cp1, cp2, cp3, w1 } = await lab.up({ cp1: 11, cp2: 12, cp3: 13, w1: 21 });
  const endpoint = await startLoadBalancer(w1, [cp1, cp2, cp3], { port: 8443 });
  const plan = await generatePlan(t, endpoint, {
    'control-plane': { cp1: cp1.ipv4, cp2: cp2.ipv4, cp3: cp3.ipv4 },
    worker: { w1: w1.ipv4 },
  });

  const results = await plan.start(t, w1, cp3, cp2, cp1);
  t.deepEqual(
    results.map(({ planned }) => planned?.isFirst),
    [undefined, false, false, true],
  );
  t.deepEqual(await memberNames(cp3), ['cp1', 'cp2', 'cp3']);
  t.deepEqual(await nodeNames(cp2), ['cp1', 'cp2', 'cp3', 'w1']);
  t.is(await nodesWithRole(cp1, 'control-plane'), 'cp1 cp2 cp3');

  const files = () => Promise.all([cp1, cp2, w1].map(nodeFiles));
  const before = await files();
  for (const { changes, stderr } of await plan.start(t, cp1, cp2, w1)) {
    t.deepEqual(changes, []);
    t.notRegex(stderr, /is missing|is not as this config/);
  }
  t.deepEqual(await files(), before);

  // Its permission to found still holds, and its etcd member and its Node are still there. The plan's token is not.
  const id = await clusterId(cp2);
  await writeAndRead(cp2, 'before the wipe');
  await cp2.kubectl('delete', 'secrets', '-n=kube-system', '--field-selector=type=bootstrap.kubernetes.io/token');
  // Nor are the rights of admin.conf.
  const asOwner = '--kubeconfig=/root/owner.conf';
  await cp2.writeFile('/root/owner.conf', await cp2.tkadm('kubeconfig', 'user', '--client-name=owner'));
  const bind = ['create', 'clusterrolebinding', '--clusterrole=cluster-admin'];
  await cp2.kubectl(...bind, 'owner', '--user=owner');
  await cp2.kubectl('delete', 'clusterrolebinding/kubeadm:cluster-admins');
  await cp1.destroy();
  const { cp1: rebuilt } = await lab.up({ cp1: 11 });
  const [again] = await plan.start(t, rebuilt);
  t.false(again.planned.isFirst);
  // This fails if the run has given them back.
  await cp2.kubectl(asOwner, ...bind, 'kubeadm:cluster-admins', '--group=kubeadm:cluster-admins');
  t.deepEqual(await memberNames(rebuilt), ['cp1', 'cp2', 'cp3']);
  const own = `--server=https://${rebuilt.ipv4}:6443`;
  t.is(await rebuilt.kubectl(own, 'get', 'cm', 'probe', '-o=jsonpath={.data.value}'), 'before the wipe');
  t.is(await clusterId(rebuilt), id);
  t.is(await nodesWithRole(rebuilt, 'control-plane'), 'cp1 cp2 cp3');
});
