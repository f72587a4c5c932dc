// `tkadm cluster` on two hosts, run on one of them. The long scenarios are in test/soak.
import { dumpYaml } from '../../lib/base/yaml/dump.js';
import { KUBERNETES_VERSION, sharedLab, startSsh } from '../hosts/index.js';
import {
  actionsIn,
  cluster,
  clusterJson,
  documentsFor,
  entryOf,
  FILE,
  nodeLines,
  trustTestPrograms,
  virtualIp,
  writeClusterFile,
} from '../support/whole-cluster.js';

const VIRTUAL_IP = '10.213.0.100';

const onTwo = sharedLab(async (lab) => {
  const { cp1, w1 } = await lab.up({ cp1: 11, w1: 21 });
  await startSsh([cp1, w1], { clients: [cp1] });
  await Promise.all([cp1, w1].map(trustTestPrograms));
  const documents = documentsFor([cp1, w1], `${VIRTUAL_IP}:6443`);
  documents.Inventory.hosts = [entryOf(cp1, { ssh: undefined }), entryOf(w1, { labels: { disk: 'ssd' } })];
  await writeClusterFile(cp1, documents);
  await cp1.writeFile('/root/infra/cni/virtual-ip.yaml', dumpYaml(virtualIp(VIRTUAL_IP)));
  return { cp1, w1 };
});

const PROGRAM = `
import { definePhase, insertAfter, loadConfig } from '/src/dist/lib/index.js';
import { prepare } from '/src/dist/phases/index.js';
import { applyCluster } from '/src/dist/phases/workflows/cluster/index.js';

const motd = definePhase({
  name: 'motd',
  summary: 'Greet',
  run: ({ host, config }) => host.ensureFile({ path: '/etc/motd', content: config.node.name, mode: 0o644 }),
});
const last = definePhase({
  name: 'last',
  summary: 'Add a namespace',
  run: ({ cluster }) => cluster.ensure({ apiVersion: 'v1', kind: 'Namespace', metadata: { name: 'mine' } }),
});
const config = await loadConfig('${FILE}');
const workflows = { prepare: insertAfter(prepare, 'kubelet', motd) };
console.log(JSON.stringify(await applyCluster({ config, workflows, phases: [last] })));`;

onTwo(
  "a cluster is made with a caller's phases, behind an address that its manifests bring",
  async (t, { cp1, w1 }) => {
    const result = JSON.parse(await cp1.run(['node', '--input-type=module', '-e', PROGRAM]));
    t.deepEqual(actionsIn(result), { cp1: 'prepare init', w1: 'prepare join label' });
    t.deepEqual(await nodeLines(cp1), [`cp1 v${KUBERNETES_VERSION} True`, `w1 v${KUBERNETES_VERSION} True`]);
    t.is(await w1.readFile('/etc/motd'), 'w1');
    t.is(await cp1.kubectl('get', 'namespace/mine', '-o=name'), 'namespace/mine\n');
    t.like(await cluster(cp1, 'apply'), { code: 0, stdout: 'Nothing to change.\n', stderr: '' });
  },
);

onTwo('the imported file has the label, and applying it would change nothing', async (t, { cp1 }) => {
  const file = await cp1.tkadm('cluster', 'import', `--ssh=ops@${cp1.ipv4}`);
  t.regex(file, /ssh: ops@10.213.0.21\n +labels:\n +disk: ssd/);
  await cp1.writeFile('/root/imported.yaml', file);
  t.is(await cp1.tkadm('cluster', 'apply', '--dry-run', '--config=/root/imported.yaml'), 'Nothing to change.\n');
});

onTwo('an address that a node does not have is refused', async (t, { cp1 }) => {
  await cp1.sh(`sed 's/^  name: w1/&\\n  address: 10.213.0.5/' ${FILE} >/root/infra/moved.yaml`);
  const { code, stderr } = await cp1.exec(['tkadm', 'cluster', 'apply', '--yes', '--config=/root/infra/moved.yaml']);
  t.is(code, 3);
  t.regex(stderr, /w1: does not have the address 10.213.0.5/);
});

onTwo('a worker that cannot be reached is reported, and can be removed', async (t, { cp1, w1 }) => {
  await w1.sh('systemctl stop sshd');
  const { code, json } = await clusterJson(cp1, 'apply --yes');
  t.like({ code, ...json }, { code: 1, error: { code: 'hosts-failed', problems: [{ subject: 'w1' }] } });
  const removal = await cluster(cp1, 'remove w1 --yes');
  t.regex(removal.stderr, /w1 is not reset/);
  t.deepEqual(await nodeLines(cp1), [`cp1 v${KUBERNETES_VERSION} True`]);
});
