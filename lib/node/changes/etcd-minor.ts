// What goes with a move of etcd to its next minor version.

import type { Reporter } from '../../base/effects/events.js';
import { messageOf, TkadmError } from '../../base/errors/error.js';
import { etcdVersionIn, patchNeededFirst } from '../../base/versions/etcd.js';
import type { PhaseContext } from '../../engine/phase.js';
import type { Step } from '../../model/steps.js';
import { type EtcdMember, nameOf, votersOf } from '../../ports/etcd/members.js';
import { WAY_BACK } from '../rollout/etcd.js';

type Context = Pick<PhaseContext, 'host' | 'etcd' | 'report' | 'signal'>;

/** Warns if etcd does not support an upgrade between these image tags. */
export function warnOfOldPatch(report: Reporter, from: string, to: string): void {
  const needed = patchNeededFirst(from, to);
  if (!needed) return;
  const risk =
    etcdVersionIn(to)?.minor === 6
      ? 'members that were removed long ago can come back'
      : 'members of the two versions may not work together';
  report.warn(`etcd should be at ${needed} or later before it goes to ${to}. From ${from}, ${risk}`, {
    hint: `To be safe, first set \`etcd.local.imageTag\` to ${needed}-0 or a later patch, with \`tkadm apply --config FILE\` on each control plane. Then apply the file without that field, and upgrade.`,
  });
}

/**
 * Runs a rollout. If that takes etcd to another minor, it then checks that this node's member lists no voter that was
 * not there before: etcd 3.6 reads its members from another store than 3.5, where removed ones may have stayed.
 */
export async function checkingMembers(
  context: Context,
  steps: readonly Step[],
  rollOut: () => Promise<unknown>,
): Promise<void> {
  if (!steps.some(({ name, isOneWay }) => name === 'etcd' && isOneWay)) return void (await rollOut());
  const before = await context.etcd.members();
  try {
    await rollOut();
  } catch (cause) {
    context.signal.throwIfAborted();
    // Such a voter can cost the quorum, and is then the reason why etcd did not become healthy.
    const returned = await returnedSince(context, before).catch(() => []);
    throw returned.length > 0 ? await cameBack(context, returned, cause) : cause;
  }
  const returned = await returnedSince(context, before);
  if (returned.length > 0) throw await cameBack(context, returned);
}

/** A control plane that has joined meanwhile is a learner, or answers. */
async function returnedSince({ etcd }: Context, before: readonly EtcdMember[]): Promise<EtcdMember[]> {
  const added = votersOf(await etcd.ownMembers()).filter(({ id }) => !before.some((member) => member.id === id));
  if (added.length === 0) return [];
  const { members } = await etcd.health();
  return added.filter(({ id }) => !members.some((member) => member.id === id && member.isHealthy));
}

async function cameBack({ host }: Context, members: readonly EtcdMember[], cause?: unknown): Promise<TkadmError> {
  const wayBack = (await host.stat(`${WAY_BACK}.backup`))
    ? `with \`tkadm restore --file ${WAY_BACK}.backup\``
    : `to the snapshot ${WAY_BACK}.db`;
  return new TkadmError({
    code: 'etcd-member-returned',
    message: 'Since its upgrade, etcd lists voters that had been removed',
    problems: [
      ...members.map((member) => ({
        message: `${nameOf(member)} is back`,
        hint: `While etcd has quorum, \`tkadm etcd member remove ${member.id}\` takes it out.`,
      })),
      ...(cause === undefined ? [] : [{ message: messageOf(cause) }]),
    ],
    hint: `Remove them before you upgrade another node, and run the same command again. If that fails, go back ${wayBack}.`,
    cause,
  });
}
