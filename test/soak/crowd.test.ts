import { hostTest } from '../hosts/index.js';
import { CROWD, commandsInCrowd, crowdedCluster } from '../support/crowd.js';
import { tkadmJson } from '../support/hosts.js';

hostTest('with 5,000 Nodes and CSRs, commands stay small and write to no other Node', async (t, lab) => {
  const cp1 = await crowdedCluster(lab);
  const versionOf = () => cp1.kubectl('get', 'node/n77', '-o=jsonpath={.metadata.resourceVersion}');
  const before = await versionOf();
  const outcomes = await commandsInCrowd(cp1);
  for (const [command, { megabytes, lines, seconds, stderr, code }] of Object.entries(outcomes)) {
    t.log(`${command}: ${megabytes.toFixed(0)} MB, ${lines} lines, ${seconds.toFixed(1)} s`);
    t.true(code === 0 && megabytes < 150 && lines < 200, `${command} ${stderr}`);
  }
  t.regex(outcomes.status.stdout, /5000 pending/);
  t.regex(outcomes['upgrade plan'].stdout, /kubelet +5001 nodes/);
  t.regex(outcomes['apply --dry-run'].stdout, /kubelet-config/);
  t.regex(outcomes.apply.stdout, /Still to do.* and 4988 more/);
  t.is(await versionOf(), before);

  await cp1.apply({ apiVersion: 'v1', kind: 'Node', metadata: { name: 'later' } });
  await cp1.apply({
    apiVersion: 'v1',
    kind: 'Node',
    metadata: { name: 'marked', annotations: { 'tkadm/apply-pending': 'true' } },
  });
  const { nodesToDo } = (await tkadmJson(cp1, 'apply', '--dry-run')).json;
  t.deepEqual([nodesToDo.length, nodesToDo.includes('marked')], [CROWD + 1, true]);
});
