// A static pod's manifest, and how the paths that it sees stand to the host's.

import { posix } from 'node:path';
import type { V1HostPathVolumeSource, V1Pod } from '@kubernetes/client-node';
import { codeOf } from '../../base/errors/error.js';
import { tryParseVersion } from '../../base/versions/version.js';
import { parseYaml } from '../../base/yaml/parse.js';
import { valueAt } from '../../base/yaml/value.js';
import type { ResolvedNode } from '../config/resolved.js';
import { mainContainer, parseFlags } from '../objects/containers.js';
import type { InitialMember } from './etcd.js';
import { tagOf } from './images.js';

/** The pod in a manifest, if it holds one. */
export function parsePod(manifest: Buffer | undefined): V1Pod | undefined {
  try {
    const pod = parseYaml(`${manifest ?? ''}`, 'manifest');
    return Array.isArray(valueAt(pod, ['spec', 'containers'])) ? (pod as V1Pod) : undefined;
  } catch (error) {
    if (codeOf(error) === 'invalid-yaml') return undefined;
    throw error;
  }
}

export function isInside(path: string, folder: string): boolean {
  return `${posix.resolve('/', path)}/`.startsWith(posix.join(posix.resolve('/', folder), '/'));
}

export function hostVolumes(pod: V1Pod): V1HostPathVolumeSource[] {
  return pod.spec?.volumes?.flatMap(({ hostPath }) => hostPath ?? []) ?? [];
}

/** Where a path of the pod's main container is on the host. Nothing for what is in its image. */
export function hostPathOf(pod: V1Pod, path: string): string | undefined {
  const [mount] = (mainContainer(pod)?.volumeMounts ?? [])
    .filter(({ mountPath }) => isInside(path, mountPath))
    .sort((first, second) => second.mountPath.length - first.mountPath.length);
  const top = pod.spec?.volumes?.find(({ name }) => name === mount?.name)?.hostPath?.path;
  return mount && top && posix.resolve('/', top, mount.subPath ?? '', posix.relative(mount.mountPath, path));
}

/** Where on the host the file or folder is that one of the pod's flags names. */
export function hostPathOfFlag(pod: V1Pod, flag: string): string | undefined {
  const path = podFlag(pod, flag);
  return path ? hostPathOf(pod, path) : undefined;
}

/** The value that a static pod gives one of its flags. */
export function podFlag(pod: V1Pod | undefined, name: string): string | undefined {
  const { command = [], args = [] } = mainContainer(pod) ?? {};
  return parseFlags([...command, ...args]).findLast((flag) => flag.name === name)?.value;
}

/** The members that an etcd manifest starts among. */
export function initialMembersOf(pod: V1Pod | undefined): InitialMember[] {
  const entries = [...(podFlag(pod, 'initial-cluster') ?? '').matchAll(/([^,=]+)=([^,]+)/g)];
  return entries.map(([, name = '', peerUrl = '']) => ({ name, peerUrl }));
}

/** The proxy settings that a pod was given when it was made. Today's shell has no say in them. */
export function proxyVariablesOf(pod: V1Pod | undefined): NonNullable<ResolvedNode['proxyVariables']> {
  return mainContainer(pod)?.env?.filter(({ name }) => /_proxy$/i.test(name)) ?? [];
}

/** The Kubernetes version in a pod's image tag, unless the tag is no version. */
export function versionOf(pod: Pick<V1Pod, 'spec'> | undefined): string | undefined {
  const tag = pod && tagOf(pod).replace('_', '+');
  return tag && tryParseVersion(tag) ? tag : undefined;
}
