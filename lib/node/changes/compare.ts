// How a running node differs from a config. `status` reports it, and `apply` and upgrades act on it.

import type { V1Pod } from '@kubernetes/client-node';
import { kubeletConfig } from '../../../componentconfigs/kubelet.js';
import type { RawDocument } from '../../base/yaml/value.js';
import type { PhaseContext } from '../../engine/phase.js';
import { surroundingsBehind } from '../../model/components/signer.js';
import { NO_SURROUNDINGS } from '../../model/components/surroundings.js';
import { completeCluster } from '../../model/config/cluster-defaults.js';
import type { ResolvedCluster } from '../../model/config/resolved.js';
import { KUBELET_CONFIG, manifestPath } from '../../model/paths.js';
import { readPatches } from '../../ports/files/patches.js';
import { type Aim, type Basis, type DesiredNode, desiredNode, podIn } from '../desired/desired.js';
import type { Merged, MergeOptions, Versions } from '../desired/difference.js';
import { mapVersions } from '../desired/difference.js';
import { meaningOfField } from '../desired/fields.js';
import { mergeKubelet } from '../desired/merge-kubelet.js';
import { mergePod } from '../desired/merge-pod.js';
import { type ObservedNode, observeNode } from '../observe/observe.js';
import { recallWritten } from '../store/written.js';
import { readRetired } from '../stored/retired.js';

type Context = Pick<PhaseContext, 'config' | 'host' | 'cluster' | 'report'>;

/** One of a node's files. Its `document` is what it is to hold. */
export interface ComparedFile<Document extends object = object>
  extends Merged<Document>,
    Pick<Versions<Document>, 'present' | 'wanted'> {
  /** The component that reads it, or `kubelet`. */
  readonly name: string;
  readonly path: string;
}

/** The cluster's config before a change, and how that change treats edits. */
export interface ConfigChange extends Pick<MergeOptions, 'isUpgrade' | 'prune'> {
  readonly stored: ResolvedCluster;
}

/** The manifests that the node has, whether or not they differ. One that is missing or damaged is left out. */
export async function compareManifests(context: Context, change: ConfigChange): Promise<ComparedFile<V1Pod>[]> {
  const { observed, nodes } = await desiredVersions(context, change);
  const files = nodes.wanted.components.flatMap(({ name }) => {
    const present = observed.manifests.get(name);
    const versions = mapVersions({ ...nodes, present: nodes.wanted }, (node) => podIn(node, name));
    const file = { name, path: manifestPath(name) };
    return present ? [compareFile(context, file, { ...versions, present }, mergePod, change)] : [];
  });
  return Promise.all(files);
}

/** The kubelet's config, given the kubelets' shared one before and after a change. */
export async function compareKubelet(
  context: Context,
  shared: { readonly stored: RawDocument; readonly wanted: RawDocument },
  { prune }: Pick<MergeOptions, 'prune'> = {},
): Promise<ComparedFile<RawDocument>> {
  const { observed, nodes } = await desiredVersions(context, { stored: context.config.cluster }, shared);
  const versions = mapVersions({ ...nodes, present: nodes.wanted }, ({ kubelet = {} }) => kubelet);
  const file = { name: 'kubelet', path: KUBELET_CONFIG };
  return compareFile(context, file, { ...versions, present: observed.kubelet.config }, mergeKubelet, { prune });
}

/** `written` is what the stored config makes, and then what a config without any setting makes on a bare host. */
async function desiredVersions(
  { config, host, report }: Context,
  { stored, isUpgrade }: ConfigChange,
  kubelet?: { readonly stored: RawDocument; readonly wanted: RawDocument },
): Promise<{ observed: ObservedNode; nodes: Omit<Versions<DesiredNode>, 'present'> }> {
  const [observed, patches] = await Promise.all([observeNode(host), readPatches(host, config, report)]);
  const render = (
    cluster: ResolvedCluster,
    shared: RawDocument | undefined,
    aim: Aim,
    basis: Basis = observed,
  ): DesiredNode => desiredNode({ ...config, cluster, given: { kubelet: shared } }, basis, { stored, ...aim });
  const defaults = kubelet && kubeletConfig.resolve({ ...config, given: {} });
  // Another control plane may have stored a new tag that this node has yet to follow.
  const etcd = stored.etcd.local ? { local: { ...stored.etcd.local, imageTag: undefined } } : stored.etcd;
  const plain = withoutSettings({ ...stored, networking: { ...stored.networking, podSubnet: undefined } });
  const then = surroundingsBehind(observed.manifests.get('kube-controller-manager'), stored, observed.surroundings);
  const nodes = {
    wanted: render(config.cluster, kubelet?.wanted, { patches, isUpgrade }),
    unset: render(withoutSettings(config.cluster), defaults, { patches: [], isUpgrade }),
    written: [
      render({ ...stored, etcd }, kubelet?.stored, {}, { ...observed, surroundings: then }),
      render(plain, defaults, { patches: [] }, { ...observed, surroundings: NO_SURROUNDINGS }),
    ],
  };
  return { observed, nodes };
}

/** What cannot change in a running cluster stays, so that a flag which is derived from it does not count as set. */
function withoutSettings(cluster: ResolvedCluster): ResolvedCluster {
  const { kubernetesVersion, certificatesDir, networking, etcd } = cluster;
  const local = etcd.local && { dataDir: etcd.local.dataDir };
  return completeCluster({ certificatesDir, networking, etcd: { local } }, { kubernetesVersion });
}

async function compareFile<Document extends object>(
  { host, cluster }: Context,
  { name, path }: Pick<ComparedFile, 'name' | 'path'>,
  { written: [asStored, asPlain], ...versions }: Versions<Document>,
  merge: (versions: Versions<Document>, options: MergeOptions) => Merged<Document>,
  options: MergeOptions,
): Promise<ComparedFile<Document>> {
  // Without a record, a field that is at its default may only be behind a config that another node has changed.
  const last = ((await recallWritten(host, name)) as Document | undefined) ?? asPlain;
  const all = { ...versions, written: [asStored, last].filter((document) => document !== undefined) };
  const file = { name, path, present: versions.present, wanted: versions.wanted };
  const merged = merge(all, options);
  if (merged.differences.every(({ outcome }) => outcome === 'outdated')) return { ...file, ...merged };
  const [isRetired, stat] = await Promise.all([readRetired(cluster), host.stat(path)]);
  const wasConfigured: MergeOptions['wasConfigured'] = (field) =>
    isRetired({ owner: name, field: field.name, value: meaningOfField(field) }, stat?.modifiedAt);
  return { ...file, ...merge(all, { ...options, wasConfigured }) };
}
