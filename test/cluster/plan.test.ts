import { eventually, hostTest } from '../hosts/index.js';
import { nodeNames } from '../support/hosts.js';
import { generatePlan, nodesWithRole } from '../support/plans.js';

hostTest('an etcd node, a control plane and a worker start at once from generated files', async (t, lab) => {
  const { e1, cp1, w1 } = await lab.up({ e1: 31, cp1: 11, w1: 21 }, { families: ['ipv6'] });
  const plan = await generatePlan(t, cp1.ipv6, {
    etcd: { e1: e1.ipv6 },
    'control-plane': { cp1: cp1.ipv6 },
    worker: { w1: w1.ipv6 },
  });
  await plan.start(t, w1, cp1, e1);
  t.is(await eventually(() => nodesWithRole(cp1, 'etcd'), { what: 'e1 to label itself', timeout: 20_000 }), 'e1');
  t.deepEqual(await nodeNames(cp1), ['cp1', 'e1', 'w1']);
  t.is(await cp1.kubectl('get', 'service', 'kubernetes', '-o=jsonpath={.spec.clusterIP}'), 'fd00:10:96::1');
});
