// The edits of a manifest that a ClusterConfiguration has a field for.

import type { V1EnvVar } from '@kubernetes/client-node';
import { HIDDEN } from '../../base/effects/redact.js';
import { overlaid } from '../../model/config/overlay.js';
import type { Arg, HostPathMount, ResolvedCluster, ResolvedNode } from '../../model/config/resolved.js';
import type { Difference } from './difference.js';
import { documentOf, type Field, shownValue } from './fields.js';
import type { MountedVolume } from './pod-fields.js';

/** Another control plane could not follow these, or must not. */
const OWN_FLAG = /^--(name|data-dir|wal-dir|secure-port|service-cluster-ip-range|.*advertise.*|listen-.*)$/;

/**
 * The config with a component's edits in its `extraArgs`, `extraEnvs` and `extraVolumes`. Every node and join token
 * can read the stored config, so what may be a secret is left out. So is what holds for this node alone.
 * @param configField where the component's settings are, such as `etcd.local`
 */
export function withEditsAsFields(
  cluster: ResolvedCluster,
  { name, localAPIEndpoint }: ResolvedNode,
  configField: string,
  differences: readonly Difference[],
): ResolvedCluster {
  const isOwn = (field: Field): boolean =>
    OWN_FLAG.test(field.name) ||
    [name, localAPIEndpoint.advertiseAddress].some((word) => JSON.stringify(field.value).includes(word));
  const shared = (group: string): Field[] =>
    differences.flatMap(({ outcome, present }) =>
      outcome === 'kept' && present?.path[0] === group && !isOwn(present) ? [present] : [],
    );
  const isOpen = (field: Field): boolean => !shownValue(field).includes(HIDDEN);
  const extraArgs = shared('flags').filter(isOpen).flatMap(argsOf);
  const extraEnvs = shared('variables')
    .filter(isOpen)
    .flatMap(({ value }) => value as V1EnvVar[]);
  // etcd has no extraVolumes.
  const extraVolumes = configField.startsWith('etcd') ? [] : shared('volumes').flatMap(mountOf);
  const lists = Object.entries({ extraArgs, extraEnvs, extraVolumes }).filter(([, items]) => items.length > 0);
  return overlaid(
    cluster,
    documentOf(lists.map(([list, value]) => ({ path: [...configField.split('.'), list], value }))),
  );
}

function argsOf({ path, value }: Field): Arg[] {
  return (value as string[]).map((text) => ({ name: path[1] ?? '', value: text }));
}

function mountOf({ value }: Field): HostPathMount[] {
  const [{ name, hostPath }, mount, ...others] = value as MountedVolume;
  if (!hostPath || !mount || mount.subPath || others.length > 0) return [];
  const pathType = hostPath.type as HostPathMount['pathType'];
  const optional = { ...(mount.readOnly && { readOnly: true }), ...(pathType && { pathType }) };
  return [{ name, hostPath: hostPath.path, mountPath: mount.mountPath, ...optional }];
}
