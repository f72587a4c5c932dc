// What new control planes will need, made or fetched while they have to wait anyway.

import { withSession } from '../../../../lib/engine/session.js';
import { AUTHORITIES, isInUse, leavesOf } from '../../../../lib/model/catalogs/certificates.js';
import { KUBECONFIGS } from '../../../../lib/model/catalogs/kubeconfigs.js';
import { requiredImages } from '../../../../lib/model/components/images.js';
import { keyAlgorithm } from '../../../../lib/model/config/derived.js';
import type { ResolvedCluster, ResolvedConfig } from '../../../../lib/model/config/resolved.js';
import { createKeySource, type KeySource } from '../../../../lib/model/pki/key-source.js';
import { imagePull } from '../../../../lib/node/checks/runtime.js';
import type { Member } from '../member.js';
import type { Pass } from '../pass.js';

/** Starts on the keys of these control planes. A run that needs more than were counted makes them itself. */
export function startKeys(
  cluster: ResolvedCluster,
  { founding, joining }: { readonly founding: number; readonly joining: number },
  signal: AbortSignal,
): KeySource {
  const authorities = AUTHORITIES.filter((spec) => isInUse(spec, cluster));
  const leaves = authorities.flatMap(leavesOf).length;
  const ofServiceAccounts = 1;
  const toFound = authorities.length + ofServiceAccounts + leaves + KUBECONFIGS.length;
  const toJoin = leaves + KUBECONFIGS.filter(({ onlyOnInit }) => !onlyOnInit).length;
  const keys = createKeySource(keyAlgorithm(cluster), signal);
  keys.prepare(founding * toFound + joining * toJoin);
  return keys;
}

/** Pulls a control plane's images. It never fails: join's preflight tries again, and names the cause. */
export async function pullImagesAhead(pass: Pass, member: Member, { cluster, node }: ResolvedConfig): Promise<void> {
  // With `Always`, preflight pulls whatever is there.
  if (node.imagePullPolicy !== 'IfNotPresent') return;
  await pass
    .onHost(member, { action: 'join' }, (session) =>
      withSession(session, ({ host }) => imagePull(host, node, requiredImages(cluster)).run(() => true)),
    )
    .catch(() => {});
}
