import type { SessionOptions } from '../../../../lib/engine/session.js';
import { needsTkadm } from '../../../../lib/operations/protections/services.js';
import { prepare } from '../../prepare.js';
import { run } from '../../run/run.js';
import type { Member } from '../member.js';
import { installTkadm } from '../own-program.js';
import type { Pass } from '../pass.js';
import { type Plan, protectionsAfter } from './plan.js';

/** Puts tkadm on a node, if the cluster has a service there that runs it. */
export async function provideTkadm(
  { fleet: { file } }: Pass,
  plan: Plan,
  member: Member,
  session: SessionOptions,
): Promise<void> {
  if (!needsTkadm(protectionsAfter(file, plan), member.listed.role)) return;
  const config = { cluster: { kubernetesVersion: plan.version } };
  await run({ ...prepare, phases: [installTkadm] }, { ...session, config, programs: file.programs });
}
