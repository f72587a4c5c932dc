// Having a control plane use its renewed certificates, also after the old ones have expired.

import { codeOf } from '../../base/errors/error.js';
import type { PhaseContext } from '../../engine/phase.js';
import { COMPONENT_NAMES } from '../../model/components/catalog.js';
import type { Step } from '../../model/steps.js';
import { certificateSteps, merged } from '../../node/changes/certificates.js';
import { requireReadableData } from '../../node/changes/encryption.js';
import { containersOf } from '../../node/rollout/containers.js';
import { stopGently } from '../../node/rollout/end-pods.js';
import { quorumNeedsThisNode } from '../../node/rollout/etcd.js';
import { rollOut, takeSteps } from '../../node/rollout/rollout.js';
import { settleRollout } from '../../node/rollout/settle.js';
import type { RolloutContext } from '../../node/rollout/step.js';
import { inTurn, type Turn } from '../../node/rollout/turn.js';
import { renewUnfitKubelet } from './kubelet.js';
import type { NodeContext } from './node.js';
import { signerSteps } from './signer.js';

type Context = NodeContext & RolloutContext & Pick<PhaseContext, 'etcd'>;

/** Expired certificates take the API down. */
const REPAIR = { isRepair: true };
const ETCD_PATIENCE = 10_000;

/** Restarts what runs with an older certificate than the one on disk, and returns its names. */
export async function restartForCertificates(context: Context, renewed: readonly string[]): Promise<string[]> {
  const { host } = context;
  await settleRollout(context);
  // A kubelet that has exited for want of a certificate stays down for a while after it has one.
  const isKubeletDown = (await renewUnfitKubelet(context)) || (await host.services.status('kubelet'))?.failed;
  const kubelet = await rollOut(context, isKubeletDown ? [{ name: 'kubelet', files: [] }] : [], REPAIR);
  const pods = merged([
    ...(await certificateSteps(context, COMPONENT_NAMES, renewed)),
    ...(await signerSteps(context)),
  ]);
  if (pods.length === 0) return kubelet;
  await refuseUnreadableData(context, pods);
  return [...kubelet, ...(await inTurn(context, REPAIR, (turn) => restartPods(context, turn, pods)))];
}

/** Expired certificates may have taken etcd down. That must not keep the restart from mending it. */
async function refuseUnreadableData(context: Context, pods: readonly Step[]): Promise<void> {
  const etcd = context.etcd.using({ timeout: ETCD_PATIENCE });
  await requireReadableData({ ...context, etcd }, pods).catch((error: unknown) => {
    if (codeOf(error) === 'encryption-in-use') throw error;
  });
}

async function restartPods(context: Context, turn: Turn, pods: readonly Step[]): Promise<string[]> {
  const { etcd, report } = context;
  const others = pods.filter(({ name }) => name !== 'etcd');
  if (others.length === pods.length) return takeSteps(context, turn, pods);
  const health = await etcd.health().catch(() => undefined);
  if (health && !health.hasQuorum && health.members.length > 1) {
    const hint = 'If their certificates have expired too, run the same command on the other control planes.';
    report.warn('Too few etcd members answer, so what is restarted here is not waited for', { hint });
    for (const { name } of others) await stopGently(context, await containersOf(context, name));
    return others.map(({ name }) => name);
  }
  if (health && !(await quorumNeedsThisNode(context, health))) return takeSteps(context, turn, pods);
  const why = health ? 'its quorum depends on this member' : 'it cannot be asked whether its quorum would last';
  report.warn(`etcd is not restarted, since ${why}`, {
    hint: 'It shows its new certificates to each new connection all the same.',
  });
  return takeSteps(context, turn, others);
}
