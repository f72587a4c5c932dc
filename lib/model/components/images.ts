import type { V1Pod } from '@kubernetes/client-node';
import { releaseFor } from '../../base/versions/table.js';
import type { ImageOverride, ResolvedCluster } from '../config/resolved.js';
import { mainContainer } from '../objects/containers.js';

export const OFFICIAL_REPOSITORY = 'registry.k8s.io';

/** What tkadm runs from an image. */
export type ImageName =
  'kube-apiserver' | 'kube-controller-manager' | 'kube-scheduler' | 'kube-proxy' | 'coredns' | 'etcd';

/** The image that a component or an addon runs, with the config's overrides. */
export function componentImage(cluster: ResolvedCluster, name: ImageName): string {
  const repositoryOf = (override?: ImageOverride): string => override?.imageRepository || cluster.imageRepository;
  if (name === 'etcd') return `${repositoryOf(cluster.etcd.local)}/etcd:${etcdImageTag(cluster)}`;
  if (name === 'coredns') {
    const repository = repositoryOf(cluster.dns);
    const tag = cluster.dns.imageTag || releaseFor(cluster.kubernetesVersion).coreDnsTag;
    // Only the official registry keeps CoreDNS in a folder of its own.
    return `${repository}${repository === OFFICIAL_REPOSITORY ? '/coredns' : ''}/coredns:${tag}`;
  }
  // A version may hold a plus sign, and a tag may not.
  return `${cluster.imageRepository}/${name}:${cluster.kubernetesVersion.replace(/[^\w.-]/g, '_')}`;
}

/** The tag of the etcd image, which also decides etcd's flags. */
export function etcdImageTag(cluster: ResolvedCluster): string {
  return cluster.etcd.local?.imageTag || releaseFor(cluster.kubernetesVersion).etcdTag;
}

/** The sandbox image that the container runtime should use. */
export function pauseImage(cluster: ResolvedCluster): string {
  return `${cluster.imageRepository}/pause:${releaseFor(cluster.kubernetesVersion).pauseTag}`;
}

/** Every image that a control-plane node needs, in the order of `config images list`. */
export function requiredImages(cluster: ResolvedCluster): string[] {
  const image = (name: ImageName): string => componentImage(cluster, name);
  return [
    image('kube-apiserver'),
    image('kube-controller-manager'),
    image('kube-scheduler'),
    ...(cluster.proxy.disabled ? [] : [image('kube-proxy')]),
    ...(cluster.dns.disabled ? [] : [image('coredns')]),
    pauseImage(cluster),
    ...(cluster.etcd.external ? [] : [image('etcd')]),
  ];
}

/** The tag of the image that a pod runs, without any digest. */
export function tagOf(pod: Pick<V1Pod, 'spec'>): string {
  return tagIn(mainContainer(pod)?.image ?? '');
}

/** The tag in an image's name, without any digest. */
export function tagIn(image: string): string {
  return /:([^:/]+)$/.exec(image.replace(/@.*/, ''))?.[1] ?? 'latest';
}

/** The tag of a pod's image with the digest that pins it, as `imageTag` takes it. */
export function pinnedTagOf(pod: Pick<V1Pod, 'spec'>): string {
  return tagOf(pod) + (/@.*/.exec(mainContainer(pod)?.image ?? '')?.[0] ?? '');
}
