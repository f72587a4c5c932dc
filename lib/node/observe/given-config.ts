// The config for a command that takes a config file, and may run on a host that is not a node yet.

import { messageOf } from '../../base/errors/error.js';
import type { PrepareContext } from '../../engine/workflow.js';
import type { Config } from '../../model/config/config.js';
import { mergeConfig } from '../../model/config/merge.js';
import type { ResolvedCluster, ResolvedConfig } from '../../model/config/resolved.js';
import { resolveInit } from '../../model/documents/resolve.js';
import { kubeconfigPath } from '../../model/paths.js';
import { findNodeDefaults, reportWarnings } from '../defaults/found.js';
import { defaultVersion } from '../defaults/version.js';
import { readClusterConfiguration } from '../stored/cluster-config.js';
import type { ObservedNode } from './observe.js';

/** Commands that can do without the cluster must not sit out a dead API server. */
const BRIEFLY = 1_500;

export type NodeConfigContext = Pick<PrepareContext, 'host' | 'cluster' | 'report' | 'signal' | 'options'> & {
  readonly given?: Config;
};

/**
 * The given config if it has a ClusterConfiguration, or else the cluster's, or else, with a warning, the defaults.
 * What it leaves out about the node is as observed.
 */
export async function readNodeConfig(context: NodeConfigContext, observed: ObservedNode): Promise<ResolvedConfig> {
  const { host, report } = context;
  const given =
    observed.role === 'etcd' ? mergeConfig(observed.plan ?? {}, context.given ?? {}) : (context.given ?? {});
  const init = {
    ...given.init,
    nodeRegistration: { criSocket: observed.criSocket, ...given.init?.nodeRegistration },
    localAPIEndpoint: { ...observed.endpoint, ...given.init?.localAPIEndpoint },
  };
  const hasCluster = given.source?.positions.cluster !== undefined || given.cluster?.kubernetesVersion;
  const stored = hasCluster ? undefined : await storedIfReachable(context);
  const config = { ...given, init, cluster: { ...stored, ...given.cluster } } as Config;
  const found = await findNodeDefaults(host, { ...init, isControlPlane: true });
  const resolved = resolveInit(config, {
    ...found,
    hostname: observed.name,
    // A control plane of processes has a loopback address, which only a new node is refused.
    advertiseAddress: found.advertiseAddress ?? observed.endpoint?.advertiseAddress,
    kubernetesVersion: await defaultVersion({ ...context, report: { ...report, info: () => {} } }, config),
  });
  reportWarnings(report, resolved.warnings);
  return resolved.config;
}

async function storedIfReachable({
  host,
  cluster,
  report,
  options,
  signal,
}: NodeConfigContext): Promise<ResolvedCluster | undefined> {
  try {
    if (options.kubeconfig === undefined && !(await host.stat(kubeconfigPath('admin')))) return undefined;
    const connection =
      options.kubeconfig === undefined
        ? { kubeconfig: kubeconfigPath('admin') }
        : { kubeconfig: options.kubeconfig, files: host.inputs };
    return await readClusterConfiguration(cluster.using({ ...connection, timeout: BRIEFLY, awaitsAnswer: true }));
  } catch (error) {
    signal.throwIfAborted();
    report.warn(`Using the default configuration, since the cluster's cannot be read. ${messageOf(error)}`, {
      hint: 'Give yours with the option `config`.',
    });
    return undefined;
  }
}
