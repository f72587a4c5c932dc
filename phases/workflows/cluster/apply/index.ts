import { inPool } from '../../../../lib/base/effects/pool.js';
import { TkadmError } from '../../../../lib/base/errors/error.js';
import { someOf } from '../../../../lib/base/errors/names.js';
import { requireConsent } from '../../../../lib/engine/confirm.js';
import { withSession } from '../../../../lib/engine/session.js';
import { readManifests } from '../../../../lib/operations/manifests/read.js';
import { resumeRollout } from '../../resume-rollout.js';
import { resuming } from '../../shared/resume.js';
import { namesOf, refuseProblems } from '../checks.js';
import { readClusterFile } from '../file.js';
import { type Fleet, withFleet } from '../fleet.js';
import { chooseLead, controlPlanesOf, withLease } from '../lead.js';
import type { Ledger } from '../ledger.js';
import type { Member } from '../member.js';
import { askAbout, createPass, type Pass } from '../pass.js';
import { unlessFailed } from '../result.js';
import { changeNodes } from './change.js';
import { createHosts } from './create.js';
import { applyObjects, awaitNetwork, labelNodes, runOwnPhases } from './objects.js';
import type { ApplyClusterOptions, ApplyClusterResult } from './options.js';
import { isBehind, makePlan, type Plan } from './plan.js';
import { problemsWithHosts } from './problems.js';
import { pinAddresses, verifyKubelets } from './serving.js';
import { upgradeCluster } from './upgrade.js';

/**
 * Makes the hosts of an Inventory, and their cluster, as the config says: it creates, joins, changes and upgrades. It
 * keeps no state on this machine, so a run that was stopped is finished by the next, from anywhere.
 * @throws `hosts-failed` at the end, if a worker had to be left out
 */
export async function applyCluster(options: ApplyClusterOptions): Promise<ApplyClusterResult> {
  checkNumbers(options);
  // A mistake in a file is told before any host is logged in to.
  const paths = readClusterFile(options.config).manifests;
  const manifests = await withSession({ onEvent: options.onEvent }, ({ report }) => readManifests(paths, report));
  return withFleet(options, async (found) => {
    const done = await settleRollouts(found, options);
    const fleet = done ? await found.observeAgain() : found;
    const plan = await makePlan(fleet, options, manifests);
    warnOfWhatStays(fleet, plan);
    const preview = passOver(fleet, plan, { dryRun: true, isPreview: !options.dryRun });
    await converge(preview, plan);
    if (options.dryRun) return resultOf(preview, plan);

    if (preview.ledger.has(['shown'])) await askAbout(options, 'Make these changes?', resultOf(preview, plan), done);
    const real = passOver(fleet, plan, { dryRun: false });
    for (const { name } of fleet.members) {
      const failure = preview.ledger.failureOf(name);
      if (failure) real.ledger.fail(failure);
    }
    await (preview.ledger.has(['shown', 'marks']) ? converge(real, plan, preview.ledger) : awaitNetwork(real, plan));
    return resultOf(real, plan);
  });
}

function checkNumbers({ batchSize = 1, drainTimeout = 1 }: ApplyClusterOptions): void {
  const wrong = !(Number.isInteger(batchSize) && batchSize > 0) ? 'batchSize' : !(drainTimeout > 0) && 'drainTimeout';
  if (wrong)
    throw new TkadmError({ code: 'invalid-usage', message: `The value of the option \`${wrong}\` must be above zero` });
}

function passOver(fleet: Fleet, plan: Plan, kind: { readonly dryRun: boolean; readonly isPreview?: boolean }): Pass {
  const pass = createPass(fleet, { ...kind, isImagined: !plan.cluster });
  for (const { error } of fleet.absent) pass.ledger.fail(error);
  return pass;
}

/** @param preview what the dry pass found, in the real one */
async function converge(pass: Pass, plan: Plan, preview?: Ledger): Promise<void> {
  const { cluster, version, toJoin } = plan;
  const creation = createHosts(pass, plan);
  const isForeseen = !pass.dryRun || cluster !== undefined || plan.options.dryRun || plan.options.confirm !== undefined;

  async function afterFounding(keepTurn: () => Promise<void>): Promise<void> {
    await pinAddresses(pass, plan);
    // A new config may be what the next version needs, so it comes first. But it cannot be applied between two versions.
    if (cluster && !plan.isBetweenVersions) await changeNodes(pass, plan, cluster.stored.kubernetesVersion, preview);
    await upgradeCluster(pass, plan, keepTurn);
    if (plan.isBetweenVersions) await changeNodes(pass, plan, version, preview);
    await keepTurn();
    // The manifests may bring the endpoint that hosts join through, or need a webhook that only a worker can run.
    const early =
      pass.dryRun || toJoin.length === 0
        ? undefined
        : applyObjects(pass, plan).then(
            () => true,
            () => false,
          );
    await creation.joinAll().finally(() => early);
    if (!isForeseen) return;
    await labelNodes(pass, plan, preview);
    if (!(await early) && (!cluster || (preview?.has(['shown', 'marks'], 'manifests') ?? true)))
      await applyObjects(pass, plan);
    await awaitNetwork(pass, plan);
    await verifyKubelets(pass, plan);
    await runOwnPhases(pass, plan);
  }

  try {
    if (!cluster) await creation.found();
    await (pass.dryRun
      ? afterFounding(async () => {})
      : withLease(pass.fleet, plan.lead, (turn) => afterFounding(turn.keep)));
  } finally {
    await creation.settle();
  }
}

/** Finishes or undoes the restarts that a killed run left. Until then the API may be down, and nothing can be previewed. */
async function settleRollouts(fleet: Fleet, options: ApplyClusterOptions): Promise<string | undefined> {
  const isStopped = (member: Member): Promise<unknown> =>
    withSession(fleet.on(member), (session) => resuming(session, {})).catch(() => undefined);
  const nodes = fleet.members.filter(({ state }) => state === 'node');
  const found = await Promise.all(nodes.map(isStopped));
  const stopped = nodes.filter((_, index) => found[index]);
  if (stopped.length === 0) return undefined;
  refuseProblems(problemsWithHosts(fleet));
  if (options.dryRun) {
    const message = `A dry run cannot tell what would change, since an earlier run was stopped while it restarted programs on ${namesOf(stopped)}`;
    throw new TkadmError({
      code: 'unfinished-work',
      message,
      hint: 'Run it without the option `dryRun`. That asks before it finishes or undoes those restarts, and again before any other change.',
    });
  }
  const question = `An earlier run was stopped while it restarted programs on ${namesOf(stopped)}. Finish or undo that first?`;
  await requireConsent(options, { question });
  const pass = createPass(fleet, { dryRun: false });
  const lead = await chooseLead(fleet, controlPlanesOf(fleet));
  const resume = (member: Member): Promise<void> =>
    pass.onHost(member, { action: 'resume', title: 'Finishing or undoing a stopped restart' }, resumeRollout);
  await withLease(
    fleet,
    lead,
    () => inPool(1, stopped, (member) => pass.tolerating(member, () => resume(member))),
    true,
  );
  return 'What an earlier run had left unfinished was finished or undone';
}

function unlistedIn({ file }: Fleet, { cluster }: Plan): string[] {
  const listed = new Set(file.hosts.map(({ name }) => name));
  return [...(cluster?.nodes.keys() ?? [])].filter((name) => !listed.has(name));
}

function warnOfWhatStays(fleet: Fleet, plan: Plan): void {
  const { report } = fleet.local;
  for (const { listed, error } of fleet.absent)
    report.warn(`Going on without ${listed.name}: ${error.message}`, { hint: error.hint });
  for (const { name, listed, state } of fleet.members)
    if (listed.ssh === undefined && state === 'new' && !plan.options.connect)
      report.warn(`${name} has no \`ssh\`, so this very machine is to become that node`);
  const unlisted = unlistedIn(fleet, plan);
  if (unlisted.length > 0)
    report.warn(`The file does not list these nodes, which are left alone: ${someOf(unlisted)}`, {
      hint: 'List them, or take one out with `tkadm cluster remove NAME`.',
    });
  const isOld = (name: string): boolean =>
    !plan.toUpgrade.includes(name) && isBehind(plan.cluster?.nodes.get(name) ?? {}, plan.version);
  const old = fleet.members.map(({ name }) => name).filter(isOld);
  if (old.length > 0)
    report.warn(
      `These nodes have a kubelet older than ${plan.version}, and keep it until the next upgrade: ${someOf(old)}`,
      { hint: 'To upgrade them now, add the option `prune`.' },
    );
}

function resultOf({ fleet, ledger, dryRun }: Pass, plan: Plan): ApplyClusterResult {
  const before = plan.cluster?.stored.kubernetesVersion;
  const upgradedFrom = before === plan.version ? undefined : before;
  return unlessFailed({
    ...ledger.result(dryRun),
    kubernetesVersion: plan.version,
    upgradedFrom,
    unlisted: unlistedIn(fleet, plan),
  });
}
