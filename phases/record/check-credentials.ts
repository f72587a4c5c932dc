import type { Phase } from '../../lib/engine/phase.js';
import { AUTHORITIES, baseOf, CLUSTER_CA, isInUse, leavesOf } from '../../lib/model/catalogs/certificates.js';
import { KUBECONFIGS } from '../../lib/model/catalogs/kubeconfigs.js';
import { kubeconfigPath } from '../../lib/model/paths.js';
import { caPins, matchesPins } from '../../lib/model/pki/pins.js';
import { ensureKubeconfig } from '../../lib/node/credentials/kubeconfig.js';
import { ensureLeaf } from '../../lib/node/credentials/leaf.js';
import { discoveredCa, otherCa } from '../../lib/node/join/settings.js';

/**
 * Refuses unfit credentials that were on the host before the first run. This must come before the record is written,
 * or the next run would take them for this one's, and replace them.
 * @param paths the phases that are to run
 */
export function checkCredentials(paths: readonly string[]): Phase {
  return {
    name: 'check-credentials',
    summary: 'Check the certificates and kubeconfigs that are already here',
    async run(context): Promise<void> {
      const { config, host, options } = context;
      const { join, role } = config.node;
      const ca = join && paths.includes('kubelet-start') && (await host.readText(join.caCertPath));
      if (join && ca && !matchesPins(ca, caPins(discoveredCa(context)))) throw otherCa(join.caCertPath);
      if (role === 'worker') return;

      const willRun = (parent: string, name: string): boolean =>
        paths.includes(join ? `control-plane-prepare/${parent}` : `${parent}/${name}`);
      // For a file that exists, ensureLeaf and ensureKubeconfig only check.
      for (const authority of AUTHORITIES.filter((spec) => isInUse(spec, config.cluster))) {
        if (!(await host.stat(`${baseOf(authority, config.cluster)}.crt`))) continue;
        for (const leaf of leavesOf(authority).filter(({ name }) => willRun('certs', name)))
          if (await host.stat(`${baseOf(leaf, config.cluster)}.crt`)) await ensureLeaf(context, leaf);
        if (authority !== CLUSTER_CA) continue;
        for (const spec of KUBECONFIGS.filter(
          ({ name, onlyOnInit }) => willRun('kubeconfig', name) && !(join && onlyOnInit),
        ))
          if (await host.stat(kubeconfigPath(spec.name, options.kubeconfigDirectory)))
            await ensureKubeconfig(context, spec);
      }
    },
  };
}
