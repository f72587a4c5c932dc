// How new hosts get into the cluster. Its CA comes to them through SSH, so they need no discovery.

import { messageOf } from '../../../../lib/base/errors/error.js';
import { dumpYaml } from '../../../../lib/base/yaml/dump.js';
import type { Context } from '../../../../lib/engine/session.js';
import type { Workflow } from '../../../../lib/engine/workflow.js';
import { issueToken, parseToken, tokenRef, tokenSecret } from '../../../../lib/model/bootstrap/token.js';
import type { JoinConfiguration } from '../../../../lib/model/config/config.js';
import { localApiUrl } from '../../../../lib/model/config/derived.js';
import { completeToken } from '../../../../lib/model/config/node-defaults.js';
import {
  currentEntry,
  documentOf,
  type KubeconfigEntry,
  parseKubeconfig,
} from '../../../../lib/model/kubeconfig/document.js';
import { kubeconfigPath } from '../../../../lib/model/paths.js';
import { caPins } from '../../../../lib/model/pki/pins.js';
import { caOf } from '../../../../lib/node/join/settings.js';
import { publishedEntry } from '../../../../lib/node/stored/cluster-info.js';
import { portableKubeconfig } from '../../../../lib/ports/files/kubeconfigs.js';
import { prepareJoin } from '../../join/prepare.js';
import type { Pass } from '../pass.js';
import type { Plan } from './plan.js';

/** It is deleted once the hosts have joined. Only a run that is killed leaves it to expire. */
const TOKEN = completeToken({
  ttl: '2h',
  usages: ['authentication'],
  description: 'For the hosts that `tkadm cluster apply` is joining',
});

export interface Admission {
  /** The cluster, and the credentials that a kubelet starts with. */
  readonly entry: KubeconfigEntry;
  /** The same as a config has it, for the node's record. */
  readonly discovery: JoinConfiguration['discovery'];
}

/** Makes a token for as long as the work lasts. */
export async function withAdmission(
  pass: Pass,
  { lead }: Plan,
  work: (admission: Admission) => Promise<void>,
): Promise<void> {
  const token = issueToken(TOKEN, pass.fleet.local.clock.now());
  const admission = await pass.onCluster(lead, { action: 'join' }, async (context) => {
    await context.cluster.ensure(tokenSecret(token), { policy: 'create' });
    return admissionWith(context, token.token, pass.dryRun);
  });
  try {
    await work(admission);
  } finally {
    await pass
      .onCluster(lead, { action: 'join' }, ({ cluster }) => cluster.remove(tokenRef(parseToken(token.token).id)))
      .catch(() => {});
  }
}

async function admissionWith(context: Context, token: string, dryRun: boolean): Promise<Admission> {
  const path = kubeconfigPath('admin');
  const admin = currentEntry(parseKubeconfig((await portableKubeconfig(context.host, path)) ?? '', path), path);
  const cluster = (await publishedEntry(context)) ?? admin.cluster;
  const withToken = { clusterName: 'kubernetes', userName: 'tls-bootstrap-token-user', user: { token }, cluster };
  const { hostname, port } = new URL(cluster.server);
  const discovery = {
    bootstrapToken: { apiServerEndpoint: `${hostname}:${port || 443}`, token, caCertHashes: caPins(caOf(withToken)) },
  };
  // A dry run has made no token, and the endpoint may be one that it has only pretended to add.
  return {
    discovery,
    entry: dryRun ? { ...admin, cluster: { ...cluster, server: localApiUrl(context.config) } } : withToken,
  };
}

/** The join workflow with this in the place of its discovery. */
export function admitted(join: Workflow, { entry }: Admission): Workflow {
  return {
    ...join,
    prepare: (context) =>
      prepareJoin(context, async ({ host, cluster }, _discovery, timeout) => {
        const api = cluster.using({ kubeconfig: dumpYaml(documentOf(entry)) });
        await host.waitFor({
          what: `the cluster to answer at ${entry.cluster.server}`,
          timeout,
          interval: 500,
          hint: 'Have the load balancer, the virtual IP or the DNS name of controlPlaneEndpoint lead to the control planes, and let this host reach it.',
          check: (signal) =>
            api.probe('/readyz', signal).then(({ status }) => status < 500 || `it answers ${status}`, messageOf),
        });
        return entry;
      }),
  };
}
