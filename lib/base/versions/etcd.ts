import type SemVer from 'semver/classes/semver.js';
import coerce from 'semver/functions/coerce.js';
import parse from 'semver/functions/parse.js';

/** By etcd's minor version, the oldest release that etcd supports an upgrade to it from. */
const UPGRADE_FROM: Readonly<Record<number, string>> = { 6: '3.5.26', 7: '3.6.11' };

/** The etcd version in an image tag, such as `3.6.5-0`, `v3.6.5_vendor.1` or `3.7.0-0@sha256:…`, if it names one. */
export function etcdVersionIn(tag: string): SemVer | undefined {
  return coerce(/^v?3\.\d+(\.\d+)?/.exec(tag)?.[0]) ?? undefined;
}

/** Whether the etcd with this tag takes the flags of 3.6, or nothing if the tag does not tell. */
export function hasStableFlags(tag: string): boolean | undefined {
  // To kubeadm, `3.6.0-0` comes before 3.6.0. That etcd takes both kinds of flags.
  const version = parse(tag) ?? etcdVersionIn(tag);
  return version && version.compare('3.6.0') >= 0;
}

/** The release that etcd should run before it moves between these tags, unless it is there already. */
export function patchNeededFirst(from: string, to: string): string | undefined {
  const [present, wanted] = [etcdVersionIn(from), etcdVersionIn(to)];
  const needed = present && wanted && wanted.minor === present.minor + 1 ? UPGRADE_FROM[wanted.minor] : undefined;
  return needed && present?.compare(needed) === -1 ? needed : undefined;
}
