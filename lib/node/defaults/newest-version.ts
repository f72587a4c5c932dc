import gt from 'semver/functions/gt.js';
import { NEWEST_VERIFIED_VERSION } from '../../base/versions/table.js';
import { tryParseVersion } from '../../base/versions/version.js';
import { type SessionOptions, withSession } from '../../engine/session.js';
import { installedKubeletVersion } from '../kubelet/version.js';

/**
 * The Kubernetes version that `tkadm version -o short` prints, such as `v1.34.3`: the installed kubelet's or the newest
 * that tkadm is verified with, whichever is newer.
 */
export async function newestKubernetesVersion(options: SessionOptions = {}): Promise<string> {
  const installed = await withSession(options, ({ host }) => installedKubeletVersion(host));
  const isNewer = installed && tryParseVersion(installed) && gt(installed, NEWEST_VERIFIED_VERSION);
  return isNewer ? installed : NEWEST_VERIFIED_VERSION;
}
