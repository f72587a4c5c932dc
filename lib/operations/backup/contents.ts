// Which files an archive may hold. Backup asks before it writes, and restore before it trusts one.

import { hostVolumes, isInside, parsePod } from '../../model/components/pods.js';
import type { ResolvedCluster } from '../../model/config/resolved.js';
import { KUBERNETES_DIRECTORY, MANIFESTS_DIRECTORY } from '../../model/paths.js';
import type { SavedFile } from '../archive/description.js';
import { missingEssentials, remadeFiles } from './catalog.js';
import { servingFiles } from './kubelet.js';

/** Why a control plane cannot be restored from these files, as in "the archive lacks…". */
export function flawIn(cluster: ResolvedCluster, files: readonly SavedFile[]): string | undefined {
  const missing = missingEssentials(cluster, files);
  if (missing.length > 0) return `lacks ${missing.join(', ')}`;

  const places = [KUBERNETES_DIRECTORY, cluster.certificatesDir, ...servingFiles(files)];
  for (const { path, content } of files.filter((saved) => isInside(saved.path, MANIFESTS_DIRECTORY))) {
    const pod = parsePod(content);
    // Any other may be something that a pod mounts, such as an audit policy.
    if (!pod && remadeFiles().includes(path)) return `holds ${path}, which does not describe a pod`;
    places.push(...hostVolumes(pod ?? {}).map((volume) => volume.path));
  }
  const stray = files.find(({ path, use }) => use !== 'reference' && !places.some((place) => isInside(path, place)));
  return stray && `holds ${stray.path}, which is outside the control plane's folders and volumes`;
}
