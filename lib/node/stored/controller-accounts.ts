// A new cluster's controller manager approves no node until all its controllers have started. Each first makes its own
// service account, in three calls at 20 a second, or in one if it is there already. So init makes them, in a fraction
// of the time.

import type { V1ServiceAccount } from '@kubernetes/client-node';
import { together } from '../../base/effects/together.js';
import { releaseFor } from '../../base/versions/table.js';
import { argValue } from '../../model/config/derived.js';
import type { ResolvedConfig } from '../../model/config/resolved.js';
import { SYSTEM_NAMESPACE } from '../../model/objects/refs.js';
import type { ClusterPort } from '../../ports/cluster/port.js';

const ACCOUNTS = { apiVersion: 'v1', kind: 'ServiceAccount' } as const;
/** With any of these, it is not known which accounts the controller manager wants. */
const DECIDING_FLAGS = ['controllers', 'use-service-account-credentials'];

/** Creates the service accounts that the controller manager is about to. */
export async function ensureControllerAccounts(cluster: ClusterPort, config: ResolvedConfig['cluster']): Promise<void> {
  if (DECIDING_FLAGS.some((flag) => argValue(config.controllerManager.extraArgs, flag) !== undefined)) return;
  const present = await cluster.list<V1ServiceAccount>({ ...ACCOUNTS, namespace: SYSTEM_NAMESPACE });
  const missing = releaseFor(config.kubernetesVersion).controllerAccounts.filter(
    (name) => !present.some(({ metadata }) => metadata?.name === name),
  );
  await together(
    missing.map((name) =>
      cluster.ensure({ ...ACCOUNTS, metadata: { name, namespace: SYSTEM_NAMESPACE } }, { policy: 'create' }),
    ),
  );
}
