// What an etcd node leaves for when there is an API server: a file, and a service that works it off.

import type { Phase } from '../../../lib/engine/phase.js';
import { baseOf, CLUSTER_CA } from '../../../lib/model/catalogs/certificates.js';
import { caPins } from '../../../lib/model/pki/pins.js';
import { PLAN_FORMAT } from '../../../lib/model/plan/nodes.js';
import { installRegisterService } from '../../../lib/node/kubelet/register-service.js';
import { writeDeferredJoin } from '../../../lib/node/store/plan.js';
import type { Planned } from './planned.js';

export function deferRegistration({ given, own, endpoint, apiTls }: Planned, token: string): Phase {
  return {
    name: 'defer-registration',
    summary: 'Have this node register by itself once there is an API server',
    rerun: 'skip',
    async run(context): Promise<void> {
      const { nodeRegistration, patches, timeouts } = given.init ?? {};
      const apiServerEndpoint = endpoint.replace('https://', '');
      await writeDeferredJoin(context.host, {
        join: {
          nodeRegistration,
          patches,
          timeouts,
          caCertPath: `${baseOf(CLUSTER_CA, context.config.cluster)}.crt`,
          discovery: { bootstrapToken: { token, apiServerEndpoint, caCertHashes: caPins(apiTls.ca ?? '') } },
        },
        tkadm: given.tkadm,
        plan: { formatVersion: PLAN_FORMAT, thisNode: own.name, nodes: [own] },
      });
      await installRegisterService(context);
    },
  };
}
