// `cluster apply` is killed again and again, and each time goes on from another workstation.
import { setTimeout } from 'node:timers/promises';
import { allFinished } from '../hosts/command.js';
import {
  addUpgradeImages,
  KUBERNETES_VERSION,
  PREVIOUS_KUBERNETES_VERSION,
  reachServiceByName,
  sharedLab,
  startSsh,
} from '../hosts/index.js';
import { onHost } from '../hosts/places.js';
import { keysOn } from '../support/kills.js';
import { programsFolder, useKubeletFile } from '../support/kubelets.js';
import { seeded } from '../support/seeded.js';
import {
  cluster,
  documentsFor,
  FILE,
  FIVE,
  nodeLines,
  upWithWorkstation,
  watchReadyPods,
  webWithBudget,
  writeClusterFile,
} from '../support/whole-cluster.js';

const SEED = Number(process.env.SEED ?? 1);
const random = seeded(SEED);

/** A line of the output, and within how many milliseconds of it the kill comes. A run gets there without ending the step. */
const IN_CREATION = [
  ['Preparing the host', 600],
  ['Creating the cluster', 1_500],
  ['Creating the cluster', 4_000],
  ['Creating the cluster', 2_000],
  ['Applying the manifests', 300],
  ['] Joining the cluster', 1_500],
  ['[cp2] Joining the cluster', 4_000],
  ['[cp2] Joining the cluster', 3_000],
  ['[cp3] Joining the cluster', 3_000],
  ['[cp3] Joining the cluster', 5_000],
];
const IN_UPGRADE = [
  ['Fetching', 1_000],
  ['Upgrading to', 1_500],
  ['Restarting etcd', 2_000],
  ['Restarting kube-apiserver', 3_000],
  ['Restarting kube-scheduler', 1_000],
  ['Restarting kube-apiserver', 5_000],
  ['Evicting its pods', 500],
  ['Replacing the kubelet', 1_500],
  ['[w1] Evicting its pods', 1_500],
  ['[w2] Replacing the kubelet', 2_500],
];

const onFive = sharedLab(async (lab) => {
  const fixture = await upWithWorkstation(lab, FIVE, { version: PREVIOUS_KUBERNETES_VERSION });
  const { laptop } = await lab.up({ laptop: 3 }, { images: false });
  await startSsh(fixture.all, { clients: [laptop] });
  await allFinished(fixture.all.map(useKubeletFile));
  await allFinished(fixture.all.map(addUpgradeImages));
  return { ...fixture, desks: [fixture.desk, laptop] };
});

async function killAtEach(t, { desks, all, endpoint }, version, points) {
  for (const desk of desks) {
    const documents = documentsFor(all, endpoint, version);
    await writeClusterFile(desk, {
      ...documents,
      Inventory: { ...documents.Inventory, programs: onHost(await programsFolder(version)) },
    });
  }
  let keys = {};
  let kills = 0;
  for (const [index, [line, span]] of points.entries()) {
    t.timeout(600_000);
    const delay = Math.floor(random() * span);
    const where = `seed ${SEED}, ${delay} ms after "${line}"`;
    const running = desks[index % 2].spawn(['tkadm', 'cluster', 'apply', '--yes', `--config=${FILE}`]);
    // An earlier run may have got past this point before its kill.
    const isThere = await running.waitForOutput(line).then(
      () => true,
      () => false,
    );
    await setTimeout(isThere ? delay : 0);
    if (isThere) await running.kill('SIGKILL');
    const { code, stdout, stderr, seconds } = await running.result;
    t.log(`${where}: exit ${code} after ${seconds} s, at ${stdout.trim().split('\n').at(-1)}`);
    t.true(code === 137 || code === 0, `${where}:\n${stdout}${stderr}`);
    kills += Number(code === 137);
    const now = await keysOn(all[0]);
    const lasting = Object.entries(keys).filter(([path]) => /ca\.|sa\./.test(path));
    t.like({ now }, { now: { ...now, ...Object.fromEntries(lasting) } }, where);
    keys = now;
  }
  t.is(kills, points.length);
  t.timeout(600_000);
  const last = await cluster(desks[points.length % 2], 'apply --yes');
  t.is(last.code, 0, last.stdout + last.stderr);
  t.deepEqual(
    await nodeLines(all[0]),
    all.map(({ name }) => `${name} v${version} True`),
  );
  t.like(await cluster(desks[1], 'apply'), { code: 0, stdout: 'Nothing to change.\n' });
  const status = await cluster(desks[0], 'status');
  t.is(status.code, 0, status.stdout);
  t.like(await reachServiceByName(all[0], { from: all[3], to: all[4] }), { answer: 'hello from w2' });
}

onFive('creation is finished after ten kills', (t, fixture) =>
  killAtEach(t, fixture, PREVIOUS_KUBERNETES_VERSION, IN_CREATION),
);

onFive('an upgrade is finished after ten kills, and a budget is kept throughout', async (t, fixture) => {
  const { desk, cp1 } = fixture;
  await cp1.apply(...webWithBudget());
  await cp1.kubectl('wait', '--for=jsonpath={.status.readyReplicas}=2', '--timeout=2m', 'deployment/web');
  const fewest = await watchReadyPods(desk, cp1);
  await killAtEach(t, fixture, KUBERNETES_VERSION, IN_UPGRADE).finally(fewest);
  t.true((await fewest()).least >= 1);
  t.regex(await cp1.kubectl('get', 'daemonset/kube-proxy', '-nkube-system', '-o=wide'), new RegExp(KUBERNETES_VERSION));
});
