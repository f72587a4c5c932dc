import { readFile, writeFile } from 'node:fs/promises';
import test from 'ava';
import { dumpConfig, type InventoryHost, parseConfig, type TkadmError, validateConfig } from '../../../lib/index.js';
import { createPlan } from '../../../phases/index.js';
import { scratchFolder } from '../../support/scratch.js';
import { tkadm } from '../cli/support.js';
import { BASE, configOf, secrets } from './support.js';

const CP1: InventoryHost = { name: 'cp1', role: 'control-plane', address: '192.0.2.11' };
const W1: InventoryHost = { name: 'W1', role: 'worker', ssh: 'ssh://ops@192.0.2.21:2222' };
const E1: InventoryHost = { name: 'e1', role: 'etcd', ssh: 'ops@192.0.2.31' };
const TAINT = { key: 'gpu', value: 'yes', effect: 'NoSchedule' } as const;

const planOf = (hosts: InventoryHost[], config = {}, inventory = {}) =>
  createPlan({ secrets, config: { ...BASE, ...config, inventory: { hosts, ...inventory } } });

test('an Inventory gives the same files as the lists do', (t) => {
  const lists = {
    controlPlanes: [{ name: 'cp1', address: '192.0.2.11' }],
    etcdNodes: [{ name: 'e1', address: '192.0.2.31' }],
    workers: [{ name: 'w1', address: '192.0.2.21' }],
  };
  t.deepEqual(planOf([W1, CP1, E1]), createPlan({ secrets, config: BASE, ...lists }));
  const config = { ...BASE, inventory: { hosts: [CP1] } };
  const both = t.throws<TkadmError>(() => createPlan({ secrets, config, workers: lists.workers }));
  t.regex(`${both.code} ${both.problems[0]?.message}`, /^invalid-plan The nodes are given twice/);
});

test("a host's settings reach its own file and no other", (t) => {
  const [shared, own] = ['maxPods: 1', 'maxPods: 2'].map((patch) => ({ target: 'kubeletconfiguration', patch }));
  const labels = { disk: 'ssd', 'topology.kubernetes.io/zone': 'a', 'node-role.kubernetes.io/worker': '' };
  const kubeletExtraArgs = [{ name: 'v', value: '4' }];
  const baseArgs = [
    { name: 'v', value: '2' },
    { name: 'node-labels', value: 'site=x' },
  ];
  const plan = planOf(
    [
      { ...CP1, taints: [] },
      { ...E1, taints: [TAINT] },
      { ...W1, labels, taints: [TAINT], kubeletExtraArgs, patches: [own] },
    ],
    { tkadm: { patches: [shared] }, join: { nodeRegistration: { kubeletExtraArgs: baseArgs } } },
    { manifests: ['cni/'], programs: 'bin' },
  );
  const [cp1, e1, w1] = ['cp1', 'e1', 'w1'].map((name) => configOf(plan, name));
  t.deepEqual(w1.join?.nodeRegistration, {
    name: 'w1',
    taints: [TAINT],
    kubeletExtraArgs: [
      { name: 'node-labels', value: 'site=x,disk=ssd,topology.kubernetes.io/zone=a' },
      { name: 'v', value: '4' },
      { name: 'node-ip', value: '192.0.2.21' },
    ],
  });
  t.deepEqual([w1.tkadm?.patches, cp1.tkadm?.patches], [[shared, own], [shared]]);
  t.deepEqual(cp1.init?.nodeRegistration?.taints, []);
  t.deepEqual(e1.init?.nodeRegistration?.taints, [
    { key: 'node-role.kubernetes.io/etcd', effect: 'NoSchedule' },
    TAINT,
  ]);
  t.notRegex(plan.anyWorker, /ssd|gpu|maxPods: 2/);
  for (const config of [cp1, e1, w1]) t.deepEqual([config.inventory, validateConfig(config)], [undefined, []]);
  t.like(plan.warnings, [
    { subject: 'inventory.hosts[2].labels', message: 'w1 cannot give itself node-role.kubernetes.io/worker=' },
    { subject: 'inventory.manifests' },
    { subject: 'inventory.programs' },
  ]);
});

test('hosts without an IP address and folders of patches are refused at once', (t) => {
  const { problems } = t.throws<TkadmError>(() =>
    planOf([
      { ...CP1, patches: 'cp1/' },
      { ...W1, ssh: 'ops@w1' },
    ]),
  );
  t.deepEqual(
    problems.map(({ subject }) => subject),
    ['inventory.hosts[0].patches', 'inventory.hosts[1]'],
  );
});

test('an Inventory is printed with each name first, and reads back the same', (t) => {
  const patches = ['a: 1\n\nb: 2\n\n\n', '  a: 1\n', 'a: 1'].map((patch) => ({
    patch,
    target: 'kubeletconfiguration',
  }));
  const hosts = [
    { patches, taints: [], labels: { 10: 'yes', name: '' }, ...W1 },
    { taints: [TAINT], ...CP1 },
  ];
  const text = dumpConfig({ inventory: { manifests: ['cni/'], hosts } });
  t.regex(text, /^apiVersion: .*\nkind: Inventory\nhosts:\n- name: W1\n {2}role: worker\n {2}ssh: /);
  t.deepEqual(parseConfig(text, { strict: true }).inventory?.hosts, hosts);
});

test('config generate reads the Inventory of its config', async (t) => {
  const folder = await scratchFolder(t);
  await writeFile(`${folder}/c.yaml`, dumpConfig({ ...BASE, inventory: { hosts: [{ ...CP1, taints: [] }, W1] } }));
  const generate = (...more) =>
    tkadm('config', 'generate', `--config=${folder}/c.yaml`, `--out-dir=${folder}/out`, ...more);
  t.regex((await generate('--worker=w2=192.0.2.22')).stderr, /given twice/);
  t.is((await generate()).code, 0);
  t.regex(await readFile(`${folder}/out/w1.yaml`, 'utf8'), /value: 192.0.2.21/);
  t.regex(await readFile(`${folder}/out/cp1.yaml`, 'utf8'), /taints: \[\]/);
});
