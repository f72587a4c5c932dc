import { hostTest, joinArguments, sharedLab } from '../hosts/index.js';
import { nodeNames, tkadmJson } from '../support/hosts.js';
import { expectResume, expectWholeCluster, killPoints } from '../support/kills.js';
import { seeded } from '../support/seeded.js';

const SEED = Number(process.env.TKADM_TEST_SEED ?? 1);
const CA = '/etc/kubernetes/pki/ca.crt';

/** Takes the points in rounds, each on a fresh host, and says how many of the commands were still running. */
async function inRounds(t, lab, points, atOnce, { each, afterRound = async (_hosts) => {} }) {
  let killed = 0;
  for (let first = 0; first < points.length; first += atOnce) {
    const round = points.slice(first, first + atOnce);
    const hosts = Object.values(
      await lab.up(Object.fromEntries(round.map((_, index) => [`n${first + index}`, 30 + first + index]))),
    );
    const outcomes = await Promise.all(hosts.map((host, index) => each(host, round[index])));
    killed += outcomes.filter(({ wasKilled }) => wasKilled).length;
    await afterRound(hosts);
    await Promise.all(hosts.map((host) => host.destroy()));
  }
  t.log(`seed ${SEED}: ${killed} of ${points.length} kills hit a running command`);
  t.true(killed >= points.length - 1);
}

hostTest('init finishes after a kill at any point', async (t, lab) => {
  await inRounds(t, lab, killPoints('init', 20, seeded(SEED)), 2, {
    async each(host, point) {
      const outcome = await expectResume(t, host, ['init'], point);
      await expectWholeCluster(t, host);
      return outcome;
    },
  });
});

const withCluster = sharedLab(async (lab) => {
  const { cp1 } = await lab.up({ cp1: 11 });
  const { json } = await tkadmJson(cp1, 'init', '--control-plane-endpoint', cp1.ipv4, '--upload-certs');
  return {
    cp1,
    worker: joinArguments(json.joinCommand),
    controlPlane: json.controlPlaneJoinCommand.split(' ').slice(1),
  };
});

function joining(t, cp1, args) {
  return async (host, point) => {
    const outcome = await expectResume(t, host, args, point);
    t.true((await nodeNames(cp1)).includes(host.name));
    t.is(await host.readFile(CA), await cp1.readFile(CA));
    return outcome;
  };
}

withCluster("a worker's join finishes after a kill at any point", async (t, { cp1, worker }, lab) => {
  await inRounds(t, lab, killPoints('worker', 24, seeded(SEED)), 4, {
    each: joining(t, cp1, worker),
    afterRound: (hosts) => cp1.kubectl('delete', 'nodes', ...hosts.map(({ name }) => name)),
  });
});

withCluster("a control plane's join finishes after a kill at any point", async (t, { cp1, controlPlane }, lab) => {
  await inRounds(t, lab, killPoints('controlPlane', 10, seeded(SEED)), 2, {
    each: joining(t, cp1, controlPlane),
    async afterRound(hosts) {
      const { json } = await tkadmJson(cp1, 'etcd', 'member', 'list');
      const voters = json.members.filter(({ isHealthy, isLearner }) => isHealthy && !isLearner).map(({ name }) => name);
      t.deepEqual(voters.sort(), ['cp1', ...hosts.map(({ name }) => name)].sort());
      for (const host of hosts) await host.tkadm('reset', '--force');
      await cp1.kubectl('delete', 'nodes', ...hosts.map(({ name }) => name));
    },
  });
});
