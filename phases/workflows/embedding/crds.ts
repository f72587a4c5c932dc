import type { Phase } from '../../../lib/engine/phase.js';
import { isDefinition } from '../../../lib/model/objects/definitions.js';
import type { Manifest } from '../../../lib/model/objects/manifests.js';
import { waitUntilServed } from '../../../lib/operations/manifests/definitions.js';
import { inParallel } from '../../../lib/operations/manifests/parallel.js';
import { atLocation } from '../../../lib/operations/manifests/problems.js';
import { hasConversionWebhook, type WebhookServer, withLocalConversion } from './webhooks.js';

/** Creates CustomResourceDefinitions, and ends once a client can find and use their kinds. */
export function installCrds(crds: readonly Manifest[], server: WebhookServer | undefined): Phase {
  return {
    name: 'install-crds',
    summary: 'Install the CustomResourceDefinitions',
    usesCluster: () => true,
    async run({ cluster, report }): Promise<void> {
      const created = await inParallel(crds, async ({ object, location }) => {
        if (!server && hasConversionWebhook(object)) {
          const hint = 'To serve it, give `webhooks`. An empty list will do.';
          report.warn(`${object.metadata?.name} is installed without its conversion webhook`, { hint });
        }
        const creating = cluster.ensure(withLocalConversion(object, server), { policy: 'create' });
        return { crd: await atLocation(location, creating), location };
      });
      await inParallel(created, async ({ crd, location }) => {
        if (isDefinition(crd)) await atLocation(location, waitUntilServed(cluster, crd));
      });
    },
  };
}
