import { parseConfig } from '../../../lib/index.js';
import { createPlan, createPlanSecrets, type Plan, type PlanOptions } from '../../../phases/index.js';
import { SELF_CONTAINED } from '../../support/scratch.js';

export const BASE = { cluster: { ...SELF_CONTAINED.cluster, controlPlaneEndpoint: '192.0.2.10:6443' } };
export const secrets = await createPlanSecrets({ config: BASE });

const numbered = (prefix: string, tens: number, count: number) =>
  Array.from({ length: count }, (_, n) => ({ name: `${prefix}${n + 1}`, address: `192.0.2.${tens}${n + 1}` }));
export const ETCD_NODES = numbered('e', 3, 3);

/** cp1 to cp3 at 192.0.2.11 to 13, and w1 at 192.0.2.21. */
export function planWith(options: Partial<PlanOptions> = {}): Plan {
  const nodes = { controlPlanes: numbered('cp', 1, 3), workers: numbered('w', 2, 1) };
  return createPlan({ secrets, config: BASE, ...nodes, ...options });
}

export function configOf(plan: Plan, name: string) {
  return parseConfig(plan.nodes.find((node) => node.name === name)?.file ?? '', { strict: true });
}
