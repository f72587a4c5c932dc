// The addons of a cluster that has been in use, where an administrator may have edited or removed them.

import type { KubernetesObject, V1DaemonSet, V1Deployment } from '@kubernetes/client-node';
import { together } from '../../lib/base/effects/together.js';
import { mergePatch } from '../../lib/base/yaml/merge.js';
import { valueAt } from '../../lib/base/yaml/value.js';
import type { PhaseContext } from '../../lib/engine/phase.js';
import { coreDnsDeployment, coreDnsRbac } from '../../lib/model/addons/coredns.js';
import { kubeProxyDaemonSet, kubeProxyRbac } from '../../lib/model/addons/kube-proxy.js';
import { componentImage, OFFICIAL_REPOSITORY } from '../../lib/model/components/images.js';
import type { ResolvedCluster } from '../../lib/model/config/resolved.js';
import { splitImage } from '../../lib/model/objects/containers.js';
import { configMapRef, describeRef, refOf } from '../../lib/model/objects/refs.js';
import { applyPatches } from '../../lib/model/patches/apply.js';
import { readEntry } from '../../lib/ports/cluster/config-map.js';
import { readPatches } from '../../lib/ports/files/patches.js';
import { installCoreDns } from './coredns.js';
import { installKubeProxy } from './kube-proxy.js';

type Workload = V1Deployment | V1DaemonSet;

export interface Addon {
  /** Also the name of its ConfigMap and its container. */
  readonly name: 'coredns' | 'kube-proxy';
  readonly title: string;
  readonly field: 'dns' | 'proxy';
  readonly configKey: string;
  readonly patchTarget: string;
  /** What installs it. */
  install(context: PhaseContext): Promise<void>;
  workload(cluster: ResolvedCluster): Workload;
  rights(): KubernetesObject[];
}

export const COREDNS: Addon = {
  name: 'coredns',
  title: 'CoreDNS',
  field: 'dns',
  configKey: 'Corefile',
  patchTarget: 'corednsdeployment',
  install: installCoreDns,
  workload: (cluster) => coreDnsDeployment(cluster),
  rights: coreDnsRbac,
};

export const KUBE_PROXY: Addon = {
  name: 'kube-proxy',
  title: 'kube-proxy',
  field: 'proxy',
  configKey: 'config.conf',
  patchTarget: 'kubeproxydaemonset',
  install: installKubeProxy,
  workload: (cluster) => kubeProxyDaemonSet(cluster, []),
  rights: kubeProxyRbac,
};

export const ADDONS: readonly Addon[] = [COREDNS, KUBE_PROXY];

/** The addon's workload if tkadm is to look after it, or else why not. A 403 is no proof that it is gone. */
export async function findAddon(
  { config, cluster }: Pick<PhaseContext, 'config' | 'cluster'>,
  addon: Addon,
): Promise<Workload | string> {
  if (config.cluster[addon.field].disabled) return `${addon.field}.disabled is set`;
  const ref = configMapRef(addon.name);
  const { status } = await readEntry(cluster, ref, addon.configKey);
  if (status === 'forbidden') return forbidden(addon);
  const workload = status === 'found' && (await cluster.get<Workload>(refOf(addon.workload(config.cluster))));
  return workload || `${addon.title} has been removed from this cluster`;
}

/** The reason that {@link findAddon} gives for a 403. */
export function forbidden({ name }: Addon): string {
  return `these credentials may not read the ${describeRef(configMapRef(name))}`;
}

/** Gives an addon that is there its rights, its patches and this image. All else stays, unless it has a JSON patch. */
export async function updateAddon(context: PhaseContext, addon: Addon, image: string): Promise<void> {
  const { config, cluster, host } = context;
  await together(addon.rights().map((object) => cluster.ensure(object)));
  const patches = (await readPatches(host, config)).filter(({ target }) => target === addon.patchTarget);
  const fresh = addon.workload(config.cluster);
  await cluster.update<Workload>(refOf(fresh), (live) => {
    // A JSON patch cannot be applied to its own result, so it starts from a fresh workload.
    const base = structuredClone<Workload>(
      patches.some(({ type }) => type === 'json') ? fresh : ({ ...fresh, spec: live.spec } as Workload),
    );
    const containers = base.spec?.template.spec?.containers ?? [];
    for (const container of containers) if (container.name === addon.name) container.image = image;
    if (patches.length === 0) return { spec: { template: { spec: { containers } } } };
    return applyPatches(
      addon.patchTarget,
      mergePatch(base, { spec: { replicas: valueAt(live, ['spec', 'replicas']) } }) as Workload,
      patches,
    );
  });
}

/** Gives a running addon the image that the config changes it to, and the patches that are given in this run. */
export async function followConfig(
  context: PhaseContext,
  addon: Addon,
  stored: ResolvedCluster,
  running: Workload,
): Promise<void> {
  const { config, host } = context;
  const [before, after] = [componentImage(stored, addon.name), componentImage(config.cluster, addon.name)];
  const given = await readPatches(host, { ...config, node: { ...config.node, rememberedPatches: [] } });
  if (before !== after || given.some(({ target }) => target === addon.patchTarget))
    await updateAddon(context, addon, before === after ? runningImage(addon, running) : after);
}

/** The image that an addon runs now. */
export function runningImage(addon: Addon, { spec }: Workload): string {
  return spec?.template.spec?.containers.find(({ name }) => name === addon.name)?.image ?? '';
}

/** The release's image for an addon. One that was pointed at another registry stays there, unless the config names one. */
export async function upgradedImage(context: Pick<PhaseContext, 'config' | 'cluster'>, addon: Addon): Promise<string> {
  const { cluster } = context.config;
  const [found, image] = [await findAddon(context, addon), componentImage(cluster, addon.name)];
  const isSet = !image.startsWith(`${OFFICIAL_REPOSITORY}/`);
  const running = typeof found === 'string' || isSet ? '' : splitImage(runningImage(addon, found)).name;
  return running ? running + splitImage(image).version : image;
}
