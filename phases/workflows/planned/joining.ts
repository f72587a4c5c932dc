// A planned control plane that finds the cluster runs join.

import type { V1ConfigMap } from '@kubernetes/client-node';
import { dumpYaml } from '../../../lib/base/yaml/dump.js';
import { insertBefore } from '../../../lib/engine/compose.js';
import type { Phase } from '../../../lib/engine/phase.js';
import type { PrepareContext, Prepared } from '../../../lib/engine/workflow.js';
import { generateToken, issueToken, tokenSecret } from '../../../lib/model/bootstrap/token.js';
import { baseOf, CLUSTER_CA } from '../../../lib/model/catalogs/certificates.js';
import { featureGate } from '../../../lib/model/config/derived.js';
import { completeToken } from '../../../lib/model/config/node-defaults.js';
import { documentOf, type KubeconfigEntry } from '../../../lib/model/kubeconfig/document.js';
import { caPins } from '../../../lib/model/pki/pins.js';
import { withRole } from '../../../lib/model/plan/nodes.js';
import { joinSettings } from '../../../lib/node/join/settings.js';
import { registerPassword } from '../../../lib/node/passwords/claim.js';
import { KEY_RECORD, KEY_RECORD_ENTRY } from '../../../lib/node/stored/key-record.js';
import { planKeys } from '../../planned/keys.js';
import { replaceEtcdMember } from '../../planned/replace-member.js';
import { type InitResult, initResult } from '../init/prepare.js';
import { join } from '../join/index.js';
import { prepareJoin } from '../join/prepare.js';
import type { Choice } from '../shared/built-in.js';
import { requireClustersKey } from './encryption-key.js';
import { notJoinable, watchPeers } from './founding.js';
import type { Answer } from './peers.js';
import type { Planned } from './planned.js';

/** The API server to join by. A peer's serves only if this node's kubelet will then use its own. */
export function joinableServer({ settings }: Planned, answers: readonly Answer[]): string | undefined {
  const mayUsePeer = featureGate(settings.cluster, 'ControlPlaneKubeletLocalMode');
  return answers.find(({ kind, state, peer }) => kind === 'API server' && state === 'ready' && (mayUsePeer || !peer))
    ?.url;
}

/** @param server where the cluster was found, if it has been looked for */
export function joining(planned: Planned, server?: string): Choice<InitResult> {
  const { given, settings, endpoint, apiTls, nodes } = planned;
  // The plan's token may have expired long ago. With the CA's key, this node makes its own.
  const token = generateToken();
  const encoded = (pem = ''): string => Buffer.from(pem).toString('base64');
  const asAdmin = (url: string): KubeconfigEntry => ({
    clusterName: 'kubernetes',
    cluster: { server: url, 'certificate-authority-data': encoded(apiTls.ca) },
    userName: 'tls-bootstrap-token-user',
    user: { 'client-certificate-data': encoded(apiTls.cert), 'client-key-data': encoded(apiTls.key) },
  });
  const findServer = (): Promise<string> =>
    watchPeers(planned, (answers) => {
      const url = joinableServer(planned, answers);
      if (url === undefined) throw notJoinable(answers, withRole(nodes, 'control-plane')[0]?.name);
      return url;
    });

  async function prepare(context: PrepareContext): Promise<Prepared> {
    let entry: KubeconfigEntry | undefined;
    const prepared = await prepareJoin(context, async () => {
      entry = asAdmin(server ?? (await findServer()));
      return entry;
    });
    const { config } = prepared;
    if (!entry || !config.node.join) return prepared;
    const cluster = context.cluster.using({ kubeconfig: dumpYaml(documentOf(entry)) });
    const recorded = async (): Promise<string | undefined> =>
      (await cluster.get<V1ConfigMap>(KEY_RECORD))?.data?.[KEY_RECORD_ENTRY];
    await requireClustersKey(planned, config.cluster, recorded);
    const discovered = { ...entry, user: { token } };
    return { ...prepared, config: { ...config, node: { ...config.node, join: { ...config.node.join, discovered } } } };
  }

  const ownToken: Phase = {
    name: 'plan-token',
    summary: "Create a short-lived token for this node's kubelet",
    rerun: 'skip',
    when: (context) => joinSettings(context).discovered.user.token === token || 'the kubelet has its certificate',
    async run(context): Promise<void> {
      const kubeconfig = dumpYaml(documentOf(asAdmin(joinSettings(context).discovered.cluster.server)));
      const terms = completeToken({ token, ttl: '1h', description: `For ${context.config.node.name} to join with` });
      const cluster = context.cluster.using({ kubeconfig });
      await cluster.ensure(tokenSecret(issueToken(terms, context.clock.now())));
      // A wiped host has lost its node password, and has the better proof.
      const { given: stored, node } = context.config;
      if (stored.tkadm?.nodePasswords) await registerPassword({ host: context.host, cluster }, node.name);
    },
  };

  const { nodeRegistration, localAPIEndpoint, certificateKey, patches, timeouts } = given.init ?? {};
  const bootstrapToken = {
    token,
    apiServerEndpoint: endpoint.replace('https://', ''),
    caCertHashes: caPins(apiTls.ca ?? ''),
  };
  const withKeys = insertBefore(join, 'control-plane-prepare', planKeys, ownToken);
  return {
    config: {
      join: {
        nodeRegistration,
        patches,
        timeouts,
        controlPlane: { localAPIEndpoint, certificateKey },
        discovery: { bootstrapToken },
        caCertPath: `${baseOf(CLUSTER_CA, settings.cluster)}.crt`,
      },
      tkadm: given.tkadm,
      plan: given.plan,
    },
    workflow: {
      name: 'init',
      phases: insertBefore(withKeys, 'check-etcd', replaceEtcdMember).phases,
      prepare,
      result: async (context) => ({
        ...(await initResult(context)),
        planned: { role: 'control-plane', isFirst: false },
      }),
    },
  };
}
