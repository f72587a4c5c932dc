// Takes the hosts through the stages of a course. The same code makes the preview.

import { inPool } from '../../../../lib/base/effects/pool.js';
import { together } from '../../../../lib/base/effects/together.js';
import { codeOf, TkadmError } from '../../../../lib/base/errors/error.js';
import { withSession } from '../../../../lib/engine/session.js';
import { SHARED_SECRET } from '../../../../lib/model/catalogs/shared.js';
import { formatTime } from '../../../../lib/model/pki/verify.js';
import { nextCommand, type Rotation, titleOf } from '../../../../lib/model/rotation/rotation.js';
import { settleRollout } from '../../../../lib/node/rollout/settle.js';
import { ROTATION } from '../../../../lib/node/store/records.js';
import { remember } from '../../../../lib/node/store/store.js';
import { ROTATION_RECORD, storeRotationState } from '../../../../lib/node/stored/rotation-record.js';
import { refreshApprover } from '../../../../lib/operations/approver/service.js';
import { rotateNode, withNode } from '../../../../lib/operations/rotation/node.js';
import type { Leftover, RotatingCluster, RotatingNode } from '../../../../lib/operations/rotation/procedure.js';
import { printRecord } from '../../../../lib/ports/host/records.js';
import { apply } from '../../apply/index.js';
import { run } from '../../run/run.js';
import { batchSizeOf, PREVIEWS_AT_ONCE } from '../apply/groups.js';
import { failureOn } from '../connect.js';
import { chooseLead, throughLead, withLease, withStoredConfig } from '../lead.js';
import { isControlPlane, type Member } from '../member.js';
import type { Pass, Step } from '../pass.js';
import { type Course, nodesOutOfReach } from './course.js';

/** Returns what is left for the user to renew. */
export async function takeStages(pass: Pass, course: Course): Promise<Leftover[]> {
  const { fleet, ledger, dryRun } = pass;
  const { procedure, stages, ailing } = course;
  const isFinishing = stages.includes('drop');
  let { rotation, lead } = course;
  const atWork = (members: readonly Member[]): Member[] => members.filter(({ name }) => !ledger.failureOf(name));
  const vital = (): Member[] => atWork([...new Set([...ailing, ...course.vital])]);
  const controlPlanes = (): Member[] => vital().filter(isControlPlane);
  // A preview must not wait for an API that is down.
  const skipsApi = dryRun && !course.cluster;

  function onNode<T>(member: Member, step: Step, work: (node: RotatingNode) => Promise<T>): Promise<T> {
    return pass.onHost(member, step, (options) =>
      withNode(options, (node) => work({ ...node, rotation, dryRun, isFinishing })),
    );
  }

  function onCluster<T>(member: Member, work: (context: RotatingCluster) => Promise<T>): Promise<T> {
    const step = { action: rotation.stage, seesRealFiles: true };
    return pass.onCluster(member, step, async (own) => work({ ...(await withStoredConfig(own)), rotation, dryRun }));
  }

  /** A failure stops the run, unless the host was ailing before. Then the others must still be able to go back. */
  async function oneAtATime(members: readonly Member[], work: (member: Member) => Promise<unknown>): Promise<void> {
    for (const member of members) {
      await work(member).catch((error: unknown) => {
        if (!ailing.includes(member) || codeOf(error) === 'cancelled') throw error;
        ledger.fail(failureOn(member.name, error));
      });
    }
  }

  /** Every control plane learns of a stage before any node is changed for it. */
  async function announce(stage: string): Promise<void> {
    const isNew = stage !== rotation.stage || rotation.times[stage] === undefined;
    const times = isNew ? { ...rotation.times, [stage]: formatTime(fleet.local.clock.now()) } : rotation.times;
    rotation = { ...rotation, stage, times, sequence: rotation.sequence + 1 };
    if (dryRun) return;
    const content = printRecord<Rotation>(ROTATION, rotation);
    await together(
      controlPlanes().map((member) =>
        withSession({ ...fleet.on(member), onEvent: undefined }, ({ host }) => remember(host, ROTATION, content)),
      ),
    );
    // The API may be down until the nodes have been seen to. It is stored again after them.
    await throughLead({ ...fleet.on(lead), onEvent: undefined, apiTimeout: 2_000 }, lead, ({ cluster }) =>
      storeRotationState(cluster, rotation),
    ).catch(() => {});
  }

  /** Returns whether any node had something to do. */
  async function changeNodes(): Promise<boolean> {
    const step = { action: rotation.stage, title: titleOf(rotation) };
    let hasWorked = false;
    async function change(member: Member): Promise<void> {
      if (await onNode(member, step, (node) => rotateNode(node, procedure))) {
        hasWorked = true;
        ledger.expect(member.name, step.action);
      }
    }
    await oneAtATime(vital(), change);
    const size = dryRun ? PREVIEWS_AT_ONCE : batchSizeOf({ options: {} }, course.workers);
    await inPool(size, course.workers, (member) => pass.tolerating(member, () => change(member)));
    const tkadm = !skipsApi && procedure.settings?.(rotation);
    if (tkadm)
      await oneAtATime(controlPlanes(), async (member) => {
        const applying = { action: 'settings', title: 'Applying the config' };
        await pass.onHost(member, applying, (options) => run(apply, { ...options, config: { tkadm } }));
        await onNode(member, { action: applying.action }, async (node) => procedure.afterSettings?.(node));
      });
    return hasWorked;
  }

  async function changeObjects(): Promise<void> {
    if (!dryRun) lead = await chooseLead(fleet, controlPlanes());
    await onCluster(lead, async (context) => {
      await storeRotationState(context.cluster, rotation);
      // A control plane that joined with these would have the keys of an earlier stage.
      if (rotation.stage !== 'ready') await context.cluster.remove(SHARED_SECRET);
      await procedure.onCluster(context);
    });
    if (!dryRun) await oneAtATime(controlPlanes(), (member) => onCluster(member, refreshApprover));
  }

  if (!dryRun) {
    // A killed run may have left a program stopped, and with it the API.
    const settle = (member: Member): Promise<void> =>
      onNode(member, { action: 'resume' }, (node) => settleRollout(node));
    await withLease(fleet, lead, () => oneAtATime(vital(), settle), true);
    await inPool(PREVIEWS_AT_ONCE, course.workers, (member) => pass.tolerating(member, () => settle(member)));
  }
  for (const [index, stage] of stages.entries()) {
    if (!dryRun && index > 0) requireAllThere(pass, course, rotation, stage);
    await announce(stage);
    // Each stage takes the Lease anew, since the credentials that held it may no longer work.
    const hasWorked = await (dryRun ? changeNodes() : withLease(fleet, lead, changeNodes, true));
    if (!skipsApi) await changeObjects();
    if (stage === 'ready' && isFinishing && !dryRun)
      await waitOutGrace(pass, course, hasWorked ? undefined : rotation.times.ready);
  }

  const toRenew = skipsApi || rotation.isAborting ? [] : await onCluster(lead, procedure.leftovers);
  // The records go last, so that a run that is killed before can still be finished.
  if (isFinishing && !dryRun && fleet.file.hosts.every(({ name }) => !ledger.failureOf(name))) {
    await onCluster(lead, ({ cluster }) => cluster.remove(ROTATION_RECORD));
    for (const member of controlPlanes())
      await onNode(member, { action: 'drop' }, ({ host }) => host.remove(ROTATION.path));
  }
  return toRenew;
}

/**
 * Going forward, no control plane may fall a stage behind. Going back it may, since it trusts both keys. Only to drop one
 * of them is every node needed.
 */
function requireAllThere({ fleet, ledger }: Pass, course: Course, rotation: Rotation, next: string): void {
  if (rotation.isAborting && next !== 'drop') return;
  const failed = fleet.file.hosts.flatMap(({ name, role }) => {
    const error = ledger.failureOf(name);
    return error && (next === 'drop' || role !== 'worker')
      ? [{ subject: name, message: error.message, hint: error.hint }]
      : [];
  });
  const unlisted = next === 'drop' ? nodesOutOfReach({ ...course, absent: [] }) : [];
  const problems = [...failed, ...unlisted].filter(
    ({ subject = '' }) => !(rotation.isAborting && rotation.untouched.includes(subject)),
  );
  if (problems.length === 0) return;
  const state = rotation.isAborting
    ? 'The other hosts are back on the old keys, but both are still trusted'
    : `The rotation has stopped at the stage ${rotation.stage}`;
  throw new TkadmError({
    code: 'hosts-failed',
    message: `${state}, since it cannot go on without every one of these`,
    problems,
    hint: `Fix that, or take the host out with \`tkadm cluster remove NAME\`. Then run \`${nextCommand(rotation)}\`.`,
  });
}

/** @param since when the nodes were last changed, unless that was just now */
function waitOutGrace(
  { fleet: { local } }: Pass,
  { procedure: { grace = 0 } }: Course,
  since: string | undefined,
): Promise<void> {
  const now = (): number => local.clock.now().getTime();
  const end = Math.min(since === undefined ? now() : Date.parse(since), now()) + grace;
  return local.host.waitFor({
    what: 'running programs to read their new credentials',
    timeout: grace + 10_000,
    interval: 1_000,
    check: async () => now() >= end || 'they look for them once a minute',
  });
}
