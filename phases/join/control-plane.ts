// The phases that only a control plane runs when it joins, under kubeadm's names.

import { TkadmError } from '../../lib/base/errors/error.js';
import type { Phase, PhaseContext } from '../../lib/engine/phase.js';
import { joinChecks } from '../../lib/node/checks/node-checks.js';
import { ensureKubeletClientRights } from '../../lib/node/credentials/kubelet-client.js';
import { joinEtcd } from '../../lib/node/etcd/member.js';
import { hasLocalKubelet } from '../../lib/node/join/settings.js';
import { gatherSharedFiles } from '../../lib/node/join/shared-files.js';
import { installServices } from '../../lib/operations/protections/services.js';
import { joinCerts } from '../certs/index.js';
import { ensureComponent } from '../control-plane.js';
import { joinKubeconfig } from '../kubeconfig/index.js';
import { markControlPlane } from '../mark-control-plane.js';
import { onControlPlane, withLocalEtcd } from '../on-control-plane.js';
import { checkHost, joinPreflight } from '../preflight.js';
import { downloadCerts } from './download-certs.js';
import { flagFilesCheck } from './own-files.js';

/** Checks the host, and for a control plane first that the cluster can take one. */
export const preflight: Phase = {
  ...joinPreflight,
  async run(context): Promise<void> {
    if (onControlPlane(context) !== true || context.history === 'finished') return checkHost(context, joinChecks);
    requireEndpoint(context);
    const files = await flagFilesCheck(context, [...(await gatherSharedFiles(context)).keys()]);
    await checkHost(context, (...args) => [...joinChecks(...args), files]);
  },
};

function requireEndpoint({ config }: PhaseContext): void {
  if (config.cluster.controlPlaneEndpoint) return;
  throw new TkadmError({
    code: 'no-control-plane-endpoint',
    message: 'The cluster has no controlPlaneEndpoint, so its nodes would never use a second control plane',
    hint: 'Set one in its ClusterConfiguration, such as the address of a load balancer, and run `tkadm apply --config FILE` on its control plane.',
  });
}

export const controlPlanePrepare: Phase = {
  name: 'control-plane-prepare',
  summary: "Write a control plane's files",
  rerun: 'verify',
  when: onControlPlane,
  children: [
    downloadCerts,
    joinCerts,
    joinKubeconfig,
    {
      name: 'control-plane',
      summary: 'Set up the API server, the controller manager and the scheduler',
      async run(context): Promise<void> {
        for (const name of ['kube-apiserver', 'kube-controller-manager', 'kube-scheduler'])
          await ensureComponent(context, name);
      },
    },
  ],
};

/** A kubelet that uses its own API server needs etcd before it has a certificate, so kubeadm has this phase twice. */
function etcdPhase(name: string, isEarly: boolean): Phase {
  return {
    name,
    summary: `Add this node to etcd, if ControlPlaneKubeletLocalMode is ${isEarly ? 'on' : 'off'}`,
    rerun: 'verify',
    when(context): true | string {
      if (withLocalEtcd(context) !== true || hasLocalKubelet(context) === isEarly) return withLocalEtcd(context);
      return `the phase ${isEarly ? 'control-plane-join/etcd' : 'etcd-join'} does it in this cluster`;
    },
    run: joinEtcd,
  };
}

export const etcdJoin: Phase = etcdPhase('etcd-join', true);

export const controlPlaneJoin: Phase = {
  name: 'control-plane-join',
  summary: 'Make this node one of the control planes',
  when: onControlPlane,
  rerun: 'skip',
  async run(context): Promise<void> {
    await ensureKubeletClientRights(context);
    await installServices(context, context.config.given.tkadm ?? {});
  },
  children: [etcdPhase('etcd', false), markControlPlane],
};
