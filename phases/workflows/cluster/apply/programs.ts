import type { SessionOptions } from '../../../../lib/engine/session.js';
import { prepare } from '../../prepare.js';
import { run } from '../../run/run.js';
import { isControlPlane, type Member } from '../member.js';
import { installTkadm } from '../own-program.js';
import type { Pass } from '../pass.js';
import type { Plan } from './plan.js';

/** Puts tkadm on a control plane, if the cluster has a service there that runs it. */
export async function provideTkadm(
  { fleet: { file } }: Pass,
  plan: Plan,
  member: Member,
  session: SessionOptions,
): Promise<void> {
  const { nodePasswords } = { ...plan.cluster?.protections, ...file.config.tkadm };
  if (!isControlPlane(member) || !nodePasswords) return;
  const config = { cluster: { kubernetesVersion: plan.version } };
  await run({ ...prepare, phases: [installTkadm] }, { ...session, config, programs: file.programs });
}
