// Init on a node that runs etcd and no API server.

import { dumpYaml } from '../../../lib/base/yaml/dump.js';
import type { Phase } from '../../../lib/engine/phase.js';
import { ETCD_MEMBER_LEAVES } from '../../../lib/model/catalogs/certificates.js';
import { podFlag } from '../../../lib/model/components/pods.js';
import { documentOf } from '../../../lib/model/kubeconfig/document.js';
import { kubeconfigPath, manifestPath } from '../../../lib/model/paths.js';
import { withRole } from '../../../lib/model/plan/nodes.js';
import { entryOf, SEALED_ETCD_TOKEN } from '../../../lib/model/plan/sealing.js';
import { ensureLocalEtcd } from '../../../lib/node/etcd/local.js';
import { joinEtcd } from '../../../lib/node/etcd/member.js';
import type { ObservedNode } from '../../../lib/node/observe/observe.js';
import { requireIntact } from '../../../lib/node/observe/observe.js';
import { waitForStaticPods } from '../../../lib/node/rollout/wait-for-pods.js';
import { certs } from '../../certs/index.js';
import { startKubelet } from '../../kubelet-start.js';
import { planKeys } from '../../planned/keys.js';
import { removeFormerSelf } from '../../planned/replace-member.js';
import { renewalTimer } from '../../planned/rights.js';
import { preflight } from '../../preflight.js';
import { type InitResult, initResult, prepareInit } from '../init/prepare.js';
import type { Choice } from '../shared/built-in.js';
import { etcdUrlOf } from './cluster.js';
import { deferRegistration } from './deferred.js';
import type { Planned } from './planned.js';

/** Whether this host's etcd is set to start a cluster, or to be among others. Nothing if it has none. */
export function foundedHere(observed: ObservedNode): boolean | undefined {
  requireIntact(observed, [manifestPath('etcd')]);
  const manifest = observed.manifests.get('etcd');
  return manifest && podFlag(manifest, 'initial-cluster-state') !== 'existing';
}

export function etcdNode(planned: Planned, isFirst: boolean): Choice<InitResult> {
  const { given, nodes, opened, endpoint, apiTls } = planned;
  const token = entryOf(opened, SEALED_ETCD_TOKEN);
  const endpoints = withRole(nodes, 'etcd').map(etcdUrlOf);
  const phases: Phase[] = [
    preflight,
    planKeys,
    {
      ...certs,
      run: undefined,
      children: certs.children?.filter(({ name }) => ETCD_MEMBER_LEAVES.some((leaf) => leaf.name === name)),
    },
    {
      name: 'kubelet-start',
      summary: 'Start the kubelet, which runs static pods while it waits for an API server',
      rerun: 'skip',
      async run(context): Promise<void> {
        const cluster = {
          server: endpoint,
          'certificate-authority-data': Buffer.from(`${apiTls.ca}`).toString('base64'),
        };
        const entry = { clusterName: 'kubernetes', cluster, userName: 'tls-bootstrap-token-user', user: { token } };
        const content = dumpYaml(documentOf(entry));
        await context.host.ensureFile({
          path: kubeconfigPath('bootstrap-kubelet'),
          content,
          mode: 0o600,
          secret: true,
        });
        await startKubelet(context);
      },
    },
    {
      name: 'etcd',
      summary: isFirst ? 'Set up a new etcd cluster with this node as its only member' : 'Add this node to etcd',
      rerun: 'verify',
      async run(context): Promise<void> {
        if (isFirst) return ensureLocalEtcd(context);
        const etcd = context.etcd.using({ endpoints });
        if (context.history !== 'finished') await removeFormerSelf(context, etcd);
        await joinEtcd({ ...context, etcd });
      },
    },
    {
      name: 'wait-control-plane',
      summary: 'Wait until etcd is healthy',
      run: (context) => waitForStaticPods(context, ['etcd']),
    },
    ...(given.tkadm?.renewCertificates ? [renewalTimer] : []),
    deferRegistration(planned, token),
  ];
  return {
    config: given,
    workflow: {
      name: 'init',
      phases,
      prepare: prepareInit,
      result: async (context) => ({
        ...(await initResult(context)),
        kubeconfig: context.host.locate(kubeconfigPath('kubelet')),
        planned: { role: 'etcd', isFirst },
      }),
    },
  };
}
