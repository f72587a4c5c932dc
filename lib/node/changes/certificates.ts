// The restarts that renewed certificates need.

import { baseOf, LEAVES } from '../../model/catalogs/certificates.js';
import { COMPONENTS, catalogEntry } from '../../model/components/catalog.js';
import { signerPath } from '../../model/components/signer.js';
import type { ResolvedConfig } from '../../model/config/resolved.js';
import { KUBERNETES_DIRECTORY, manifestPath } from '../../model/paths.js';
import type { Step } from '../../model/steps.js';
import { predates } from '../rollout/containers.js';
import type { RolloutContext } from '../rollout/step.js';

/** A restart for each of these static pods that runs with an older certificate than the one on disk. */
export async function certificateSteps(
  context: RolloutContext,
  pods: readonly string[],
  renewed: readonly string[] = [],
): Promise<Step[]> {
  const steps: Step[] = [];
  for (const name of pods) {
    const { certificates: own = [], signsWith } = catalogEntry(name) ?? {};
    if (!(await context.host.stat(manifestPath(name)))) continue;
    const paths = own.map((certificate) => pathOf(context.config, certificate));
    if (signsWith) paths.push(signerPath(signsWith, context.config.cluster));
    // A dry run writes nothing, and a custom host may not know its files' times.
    if (own.some((certificate) => renewed.includes(certificate)) || (await predates(context, name, paths)))
      steps.push({ name, files: [] });
  }
  return steps;
}

/** The others need no restart for a renewed certificate, unless the user asks for one. */
export const RESTARTED_FOR_CERTIFICATES: readonly string[] = COMPONENTS.filter(
  ({ reloadsCertificates }) => !reloadsCertificates,
).map(({ name }) => name);

/** One step for each program, with the files of all its steps. */
export function merged(steps: readonly Step[]): Step[] {
  return [...new Set(steps.map(({ name }) => name))].map((name) => {
    const own = steps.filter((step) => step.name === name);
    return { name, files: own.flatMap(({ files }) => files), isOneWay: own.some(({ isOneWay }) => isOneWay) };
  });
}

function pathOf({ cluster }: ResolvedConfig, name: string): string {
  const leaf = LEAVES.find((spec) => spec.name === name);
  return leaf ? `${baseOf(leaf, cluster)}.crt` : `${KUBERNETES_DIRECTORY}/${name}`;
}
