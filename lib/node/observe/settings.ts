// The config of a node that is set up: what is observed of it, the cluster's config, and the choices for one run.

import { proxyVariablesOf } from '../../model/components/pods.js';
import type { InitConfiguration } from '../../model/config/config.js';
import {
  canonicalCheckNames,
  DEFAULT_BIND_PORT,
  resolveTimeouts,
  withSocketScheme,
} from '../../model/config/node-defaults.js';
import type { Arg, ResolvedCluster, ResolvedNode } from '../../model/config/resolved.js';
import { mainContainer } from '../../model/objects/containers.js';
import { kubeconfigPath } from '../../model/paths.js';
import type { ClusterConnection } from '../../ports/cluster/port.js';
import type { HostPort } from '../../ports/host/port.js';
import { detectCriSocket } from '../defaults/cri-socket.js';
import type { ObservedNode } from './observe.js';
/** What a config may say about one run on a node that is set up. */
export type RunChoices = Pick<InitConfiguration, 'patches' | 'timeouts'> &
  Pick<
    NonNullable<InitConfiguration['nodeRegistration']>,
    'ignorePreflightErrors' | 'imagePullPolicy' | 'imagePullSerial'
  >;

/** The node's own settings. Its taints are the Node's business by now, and a host that is no node counts as a worker. */
export async function nodeSettingsOf(
  host: HostPort,
  observed: ObservedNode,
  {
    patches,
    timeouts,
    ignorePreflightErrors,
    imagePullPolicy = 'IfNotPresent',
    imagePullSerial = true,
  }: RunChoices = {},
): Promise<ResolvedNode> {
  const criSocket = withSocketScheme(observed.criSocket ?? (await detectCriSocket(host)));
  const api = observed.manifests.get('kube-apiserver');
  // The cluster does not store this timeout, but the probe was made from it.
  const { failureThreshold = 24, periodSeconds = 10 } = mainContainer(api)?.startupProbe ?? {};
  const isGenerated = ({ name, value }: Arg): boolean =>
    (name === 'container-runtime-endpoint' && value === criSocket) ||
    (name === 'pod-infra-container-image' && /\/pause:[\d.]+$/.test(value));
  return {
    name: observed.name,
    role: observed.role === 'none' ? 'worker' : observed.role,
    criSocket,
    taints: [],
    kubeletExtraArgs: observed.kubelet.flags?.filter((flag) => !isGenerated(flag)) ?? [],
    ignorePreflightErrors: canonicalCheckNames(ignorePreflightErrors),
    imagePullPolicy,
    imagePullSerial,
    localAPIEndpoint: observed.endpoint ?? { advertiseAddress: '', bindPort: DEFAULT_BIND_PORT },
    patchesDirectory: patches?.directory,
    rememberedPatches: observed.patches,
    proxyVariables: proxyVariablesOf(api),
    timeouts: resolveTimeouts({
      controlPlaneComponentHealthCheck: `${failureThreshold * periodSeconds}s`,
      ...timeouts,
    }),
    skipPhases: [],
    bootstrapTokens: [],
  };
}

/** The stored config as it holds for this node. The cluster calls an etcd node's member external. */
export function clusterOn(observed: ObservedNode, stored: ResolvedCluster): ResolvedCluster {
  return observed.role === 'etcd' ? { ...stored, etcd: observed.cluster.etcd } : stored;
}

/** The credentials with which this node reaches its cluster. Only a control plane has an administrator's. */
export function ownConnection({ role }: Pick<ObservedNode, 'role'>): ClusterConnection {
  return { kubeconfig: kubeconfigPath(role === 'control-plane' ? 'admin' : 'kubelet') };
}
