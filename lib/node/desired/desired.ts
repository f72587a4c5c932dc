// What a node should run. It is a pure value, so that setting up, upgrading, comparing and restoring all want the same.

import type { V1Pod } from '@kubernetes/client-node';
import { etcdVersionIn } from '../../base/versions/etcd.js';
import { isSupported } from '../../base/versions/table.js';
import type { RawDocument } from '../../base/yaml/value.js';
import { valueAt } from '../../base/yaml/value.js';
import type { CatalogEntry, Circumstances } from '../../model/components/catalog.js';
import { componentsFor } from '../../model/components/catalog.js';
import type { Component } from '../../model/components/component.js';
import { etcdImageTag, pinnedTagOf, tagOf } from '../../model/components/images.js';
import { initialMembersOf, podFlag, proxyVariablesOf, versionOf } from '../../model/components/pods.js';
import { signerPath } from '../../model/components/signer.js';
import { renderPod } from '../../model/components/static-pod.js';
import type { ResolvedCluster, ResolvedConfig } from '../../model/config/resolved.js';
import type { Patch } from '../../model/patches/patch.js';
import { renderKubeletConfig } from '../kubelet/files.js';
import type { ObservedKubelet } from '../observe/kubelet.js';
import type { ObservedNode } from '../observe/observe.js';

export interface DesiredComponent extends Pick<CatalogEntry, 'name' | 'needs' | 'certificates'> {
  /** The other files of tkadm's making that it reads. */
  readonly files: readonly string[];
  /** For any executor, before patches. */
  readonly component: Component;
  /** Its static pod, with the node's patches. */
  readonly pod: V1Pod;
}

export interface DesiredNode {
  /** Each after those that it needs. */
  readonly components: readonly DesiredComponent[];
  /** The kubelet's config, with the node's patches. Nothing unless the config has the kubelets' shared one. */
  readonly kubelet: RawDocument | undefined;
}

/** What is there already, and partly stays. A new node has only its surroundings. */
export interface Basis extends Partial<Pick<ObservedNode, 'manifests' | 'patches'>> {
  readonly surroundings: Circumstances;
  readonly kubelet?: Pick<ObservedKubelet, 'config'>;
}

export interface Aim {
  /** By default those that the node was last set up with. */
  readonly patches?: readonly Patch[];
  /** The config that the present manifests were made from, if it is another. */
  readonly stored?: ResolvedCluster;
  /** Moves images to those of the config's release. Otherwise the versions that run stay. */
  readonly isUpgrade?: boolean;
}

/** The components of this node's role as the config makes them, and its kubelet's config. */
export function desiredNode(config: ResolvedConfig, basis: Basis, aim: Aim = {}): DesiredNode {
  const { patches = basis.patches ?? [], stored = config.cluster, isUpgrade = false } = aim;
  const components = componentsFor(config).map(({ name, needs, certificates, signsWith, files, describe }) => {
    const present = basis.manifests?.get(name);
    const cluster = withImages(config.cluster, name, basis, isUpgrade);
    const describeWith = (circumstances: Circumstances): Component => describe({ ...config, cluster }, circumstances);
    const plain = describeWith(basis.surroundings);
    const component = present ? describeWith({ ...basis.surroundings, ...inherited(present, plain, stored) }) : plain;
    const pod = renderPod(component, patches);
    const signer = signsWith && basis.surroundings.hasCaBundle ? [signerPath(signsWith, cluster)] : [];
    return { name, needs, certificates, files: [...(files?.(cluster) ?? []), ...signer], component, pod };
  });
  const shared = config.given.kubelet;
  return { components, kubelet: shared && renderKubeletConfig(withOwnResolver(shared, basis), patches) };
}

/** One component's pod. It is empty if the node does not run that component. */
export function podIn({ components }: DesiredNode, name: string): V1Pod {
  return components.find((component) => component.name === name)?.pod ?? {};
}

/** Whichever tool chose this node's resolver, it stays unless the shared config names one. */
function withOwnResolver(shared: RawDocument, { kubelet }: Pick<Basis, 'kubelet'>): RawDocument {
  const { resolvConf } = kubelet?.config ?? {};
  return { ...(resolvConf !== undefined && { resolvConf }), ...shared };
}

/** The config with the image that a component is to run. etcd never goes back, unless the config names its tag. */
function withImages(cluster: ResolvedCluster, name: string, { manifests }: Basis, isUpgrade: boolean): ResolvedCluster {
  const running = versionOf(manifests?.get(name === 'etcd' ? 'kube-apiserver' : name));
  const kubernetesVersion = !isUpgrade && running && isSupported(running) ? running : cluster.kubernetesVersion;
  const [{ local }, etcd] = [cluster.etcd, manifests?.get('etcd')];
  const isNewer = etcd && etcdVersionIn(tagOf(etcd))?.compare(etcdVersionIn(etcdImageTag(cluster)) ?? '0.0.0') === 1;
  if (!local || local.imageTag || !etcd || (isUpgrade && !isNewer)) return { ...cluster, kubernetesVersion };
  return { ...cluster, kubernetesVersion, etcd: { local: { ...local, imageTag: pinnedTagOf(etcd) } } };
}

/** What a pod got when it was first made, and no config has. */
function inherited(present: V1Pod, { configField = '' }: Component, stored: ResolvedCluster): Partial<Circumstances> {
  const extraEnvs = valueAt(stored, [...configField.split('.'), 'extraEnvs']);
  const configured = Array.isArray(extraEnvs) ? extraEnvs.map((variable) => valueAt(variable, ['name'])) : [];
  return {
    proxyVariables: proxyVariablesOf(present).filter(({ name }) => !configured.includes(name)),
    // Without these, a member that joined would found a cluster of its own if it lost its data.
    etcdMembers: podFlag(present, 'initial-cluster-state') === 'existing' ? initialMembersOf(present) : [],
  };
}
