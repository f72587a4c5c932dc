// A node that is set up and running, whichever tool made it.

import type { V1Pod } from '@kubernetes/client-node';
import { TkadmError } from '../../base/errors/error.js';
import { tryParseVersion } from '../../base/versions/version.js';
import type { PhaseContext } from '../../engine/phase.js';
import { callersConnection, type SessionOptions, withSession } from '../../engine/session.js';
import type { PrepareContext } from '../../engine/workflow.js';
import { tagOf } from '../../model/components/images.js';
import type { InitConfiguration } from '../../model/config/config.js';
import { completeInitNode } from '../../model/config/node-defaults.js';
import type { Arg, ResolvedCluster, ResolvedNode } from '../../model/config/resolved.js';
import { resolveCluster } from '../../model/documents/resolve.js';
import { KUBELET_FLAGS, kubeconfigPath } from '../../model/paths.js';
import type { ClusterConnection, ClusterPort } from '../../ports/cluster/port.js';
import { createEtcdClient } from '../../ports/etcd/client.js';
import { readHealth } from '../../ports/etcd/health.js';
import type { HostPort } from '../../ports/host/port.js';
import { requireRoot } from '../checks/root.js';
import { findNodeDefaults, requireLinux } from '../defaults/found.js';
import { parseFlagsFile } from '../kubelet/flags.js';
import { runningKubelet } from '../kubelet/service.js';
import { rollOut, settleRollout } from '../rollout/rollout.js';
import type { RolloutContext } from '../rollout/step.js';
import { recallPatches } from '../store/patches.js';
import { describeNode, readClusterConfiguration, readManifest } from '../stored/cluster-config.js';

export const CONTROL_PLANE_LABEL = 'node-role.kubernetes.io/control-plane';

/** What a config may say about one run on such a node. */
export type RunChoices = Pick<InitConfiguration, 'patches' | 'timeouts'> &
  Pick<
    NonNullable<InitConfiguration['nodeRegistration']>,
    'ignorePreflightErrors' | 'imagePullPolicy' | 'imagePullSerial'
  >;

export interface RunningNode {
  readonly node: ResolvedNode;
  readonly stored: ResolvedCluster;
  readonly connection: ClusterConnection;
  readonly cluster: ClusterPort;
}

type Ports = Pick<PrepareContext, 'host' | 'cluster' | 'report' | 'clock' | 'signal'>;

/** Describes the node from its own files, sees to a rollout that was stopped, and reads the cluster's config. */
export async function openNode(context: PrepareContext, choices: RunChoices): Promise<RunningNode> {
  const { host, options } = context;
  const node = await settledNode(context, choices);
  const connection = callersConnection(options, host) ?? {
    kubeconfig: kubeconfigPath(node.role === 'worker' ? 'kubelet' : 'admin'),
  };
  const cluster = context.cluster.using({ ...connection, timeout: node.timeouts.kubernetesAPICall });
  return { node, connection, cluster, stored: await readClusterConfiguration(cluster) };
}

/**
 * Finishes or undoes a rollout that was stopped on this node, if there is one. Upgrades and `apply` begin with this,
 * but their dry runs cannot, and may need the API server that it brings back.
 */
export function resumeRollout(options: SessionOptions = {}): Promise<void> {
  return withSession(options, async ({ host, cluster, gate, lock }) => {
    await lock();
    await settledNode({ ...gate, host, cluster }, {});
  });
}

/** The API server may be down until the rollout is settled, so that goes by the node's own files alone. */
async function settledNode(ports: Ports, choices: RunChoices): Promise<ResolvedNode> {
  const { host, report } = ports;
  await requireLinux(host);
  await requireRoot(host, report, choices.ignorePreflightErrors ?? []);
  if (!(await host.stat(kubeconfigPath('kubelet')))) {
    const message = `This host is not a node of a cluster: it has no ${kubeconfigPath('kubelet')}`;
    throw new TkadmError({ code: 'not-a-node', message, hint: 'Run this on a host that init or join has set up.' });
  }
  const node = await describeRunning(host, choices);
  const etcd = { health: () => readHealth(createEtcdClient({ host, cluster: ports.cluster }), ports.signal) };
  const context = { ...ports, etcd, config: { cluster: resolveCluster({}), node, given: {} } };
  await settleRollout(context);
  if (node.role === 'control-plane') await reviveKubelet(context);
  return describeRunning(host, choices);
}

/** A kubelet that has started without its config runs no static pods, so there may be no API server to ask. */
async function reviveKubelet(context: RolloutContext): Promise<void> {
  const { host, report } = context;
  if (host.locate('/') !== '/' || !(await runningKubelet(host))?.isStandalone) return;
  report.warn("The kubelet runs without this node's config, so the control plane here is down until it is restarted");
  await rollOut(context, [{ name: 'kubelet', files: [] }]);
}

async function describeRunning(
  host: HostPort,
  { patches, timeouts, ...registration }: RunChoices,
): Promise<ResolvedNode> {
  const [own, api] = [await describeNode(host), await readManifest(host, 'kube-apiserver')];
  const { ignorePreflightErrors, imagePullPolicy, imagePullSerial } = registration;
  const { failureThreshold = 24, periodSeconds = 10 } = api?.spec?.containers[0]?.startupProbe ?? {};
  const init = {
    ...own,
    patches,
    timeouts: { controlPlaneComponentHealthCheck: `${failureThreshold * periodSeconds}s`, ...timeouts },
    nodeRegistration: { ...own.nodeRegistration, ignorePreflightErrors, imagePullPolicy, imagePullSerial, taints: [] },
  };
  const node = completeInitNode(init, await findNodeDefaults(host, { ...init, isControlPlane: api !== undefined }));
  const isGenerated = ({ name, value }: Arg): boolean =>
    (name === 'container-runtime-endpoint' && value === node.criSocket) ||
    (name === 'pod-infra-container-image' && /\/pause:[\d.]+$/.test(value));
  return {
    ...node,
    role: api ? 'control-plane' : 'worker',
    bootstrapTokens: [],
    kubeletExtraArgs: parseFlagsFile((await host.readText(KUBELET_FLAGS)) ?? '').filter((flag) => !isGenerated(flag)),
    proxyVariables: proxyVariablesOf(api),
    rememberedPatches: await recallPatches(host),
  };
}

/** The proxy settings that a pod was given when it was made. Today's shell has no say in them. */
export function proxyVariablesOf(pod: V1Pod | undefined): NonNullable<ResolvedNode['proxyVariables']> {
  return pod?.spec?.containers[0]?.env?.filter(({ name }) => /_proxy$/i.test(name)) ?? [];
}

/** The Kubernetes version in a pod's image tag, unless the tag is no version. */
export function versionOf(pod: Pick<V1Pod, 'spec'> | undefined): string | undefined {
  const tag = pod && tagOf(pod).replace('_', '+');
  return tag && tryParseVersion(tag) ? tag : undefined;
}

/** The version of this node's own API server. */
export async function ownVersion(host: HostPort): Promise<string | undefined> {
  return versionOf(await readManifest(host, 'kube-apiserver'));
}

/** The `when` of a phase that only a control plane has. */
export function onControlPlane({ config }: PhaseContext): true | string {
  return (
    config.node.role === 'control-plane' || `this node is ${config.node.role === 'etcd' ? 'an etcd node' : 'a worker'}`
  );
}
