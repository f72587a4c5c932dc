import { inPool } from '../../../lib/base/effects/pool.js';
import { together } from '../../../lib/base/effects/together.js';
import { reset } from '../reset/index.js';
import { run } from '../run/run.js';
import { mistakenNodes, namesOf, refuseProblems, sameMachines, severalClusters } from './checks.js';
import { failureOn } from './connect.js';
import { type Fleet, withFleet } from './fleet.js';
import type { Member } from './member.js';
import { askAbout, createPass, type Pass } from './pass.js';
import { type ClusterChangeOptions, type ClusterResult, unlessFailed } from './result.js';

const RESETS_AT_ONCE = 25;

/**
 * Resets every host of an Inventory. That ends the cluster, and deletes its keys and its data.
 * @throws `hosts-failed` at the end, if a host could not be reset
 */
export function resetCluster(options: ClusterChangeOptions): Promise<ClusterResult> {
  return withFleet(options, async (fleet) => {
    // A mistake in the file must not cost a node of another cluster.
    refuseProblems([...sameMachines(fleet), ...severalClusters(fleet), ...mistakenNodes(fleet)]);
    const preview = await resetAll(fleet, createPass(fleet, { dryRun: true, isPreview: !options.dryRun }));
    if (options.dryRun) return unlessFailed(preview);
    const question = `This ends the cluster, and deletes the keys, pods and etcd data on ${namesOf(fleet.members)}. Reset them?`;
    if (preview.hosts.some(({ actions }) => actions.length > 0)) await askAbout(options, question, preview);
    return unlessFailed(await resetAll(fleet, createPass(fleet, { dryRun: false })));
  });
}

async function resetAll({ file, members, absent, local }: Fleet, pass: Pass): Promise<ClusterResult> {
  for (const { error } of absent) pass.ledger.fail(error);
  const given = file.config.reset?.ignorePreflightErrors ?? [];
  // There is no quorum left to protect. Beside "all" no other name may stand, and that one does not cover it.
  const ignorePreflightErrors = [...given.filter((name) => name.toLowerCase() !== 'all'), 'EtcdQuorum'];
  const config = { reset: { ...file.config.reset, ignorePreflightErrors } };
  async function resetHost(member: Member): Promise<void> {
    await pass
      .onHost(member, { action: 'reset', title: 'Resetting the host' }, (session) => run(reset, { ...session, config }))
      .catch((error: unknown) => {
        local.signal.throwIfAborted();
        pass.ledger.fail(failureOn(member.name, error));
      });
  }
  const [workers, others] = [true, false].map((isWorker) =>
    members.filter(({ listed }) => (listed.role === 'worker') === isWorker),
  );
  // One at a time, each finds etcd in a state in which it can leave at once.
  await together([
    inPool(RESETS_AT_ONCE, workers ?? [], resetHost),
    inPool(pass.dryRun ? RESETS_AT_ONCE : 1, others ?? [], resetHost),
  ]);
  return pass.ledger.result(pass.dryRun);
}
