// Which program shows which certificate.

import { baseOf, LEAVES } from '../../model/catalogs/certificates.js';
import type { ResolvedConfig } from '../../model/config/resolved.js';
import { KUBERNETES_DIRECTORY, manifestPath } from '../../model/paths.js';
import { predates } from '../rollout/containers.js';
import type { RolloutContext, Step } from '../rollout/step.js';

/** By static pod, the names that `certs renew` knows its certificates by. */
export const CERTIFICATES_OF: Readonly<Record<string, readonly string[]>> = {
  etcd: ['etcd-server', 'etcd-peer'],
  'kube-apiserver': ['apiserver', 'apiserver-kubelet-client', 'apiserver-etcd-client', 'front-proxy-client'],
  'kube-controller-manager': ['controller-manager.conf'],
  'kube-scheduler': ['scheduler.conf'],
};

/** A restart for each of these static pods that runs with an older certificate than the one on disk. */
export async function certificateSteps(
  context: RolloutContext,
  pods: readonly string[],
  renewed: readonly string[] = [],
): Promise<Step[]> {
  const steps: Step[] = [];
  for (const name of pods) {
    const own = CERTIFICATES_OF[name] ?? [];
    if (!(await context.host.stat(manifestPath(name)))) continue;
    const paths = own.map((certificate) => pathOf(context.config, certificate));
    // A dry run writes nothing, and a custom host may not know its files' times.
    if (own.some((certificate) => renewed.includes(certificate)) || (await predates(context, name, paths)))
      steps.push({ name, files: [] });
  }
  return steps;
}

/** etcd reads its certificates for each connection, so nothing but a request makes it worth a restart. */
export const RESTARTED_FOR_CERTIFICATES: readonly string[] = Object.keys(CERTIFICATES_OF).filter(
  (name) => name !== 'etcd',
);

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
