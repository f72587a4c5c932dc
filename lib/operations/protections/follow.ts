// Hardening in a cluster that is running.

import { isDeepStrictEqual } from 'node:util';
import type { PhaseContext } from '../../engine/phase.js';
import type { Protections } from '../../model/config/config.js';
import { argValue } from '../../model/config/derived.js';
import type { ResolvedCluster } from '../../model/config/resolved.js';
import {
  ADMISSION_FLAG,
  AUDIT_FLAG,
  ENCRYPTION_FLAG,
  hardenCluster,
  ownFile,
  withoutHardening,
} from '../../model/hardening/flags.js';
import { CONTROL_PLANE_LABEL } from '../../model/objects/refs.js';
import { writesPlainText } from '../../model/rotation/encryption.js';
import { unsafeChange } from '../../node/changes/manifests.js';
import type { RunningNode } from '../../node/changes/open.js';
import { ensureEncryptionKey, ensureHardeningFiles, requireEncryptionKey } from '../../node/credentials/hardening.js';
import { readProtections } from '../../node/stored/protections.js';
import type { HostPort } from '../../ports/host/port.js';
import { hasApprover } from '../approver/service.js';

/** The stored settings. Credentials that may not read them will do, unless this control plane shows signs of any. */
export async function storedProtections(host: HostPort, { node, stored, cluster }: RunningNode): Promise<Protections> {
  if (node.role !== 'control-plane') return {};
  const isHardened = [ADMISSION_FLAG, AUDIT_FLAG, ENCRYPTION_FLAG].some((flag) => ownFile(stored, flag));
  return readProtections(cluster, { mayBeForbidden: !isHardened && !(await hasApprover(host)) });
}

/** The stored config with other hardening settings in the place of those that it was made with. */
export function rehardened(stored: ResolvedCluster, before: Protections, after: Protections): ResolvedCluster {
  if (isDeepStrictEqual(before.hardening, after.hardening)) return hardenCluster(stored, after);
  return hardenCluster(withoutHardening(stored, before), after);
}

/** Fails if this node lacks the key that the cluster encrypts with, or the config would drop it. It writes nothing. */
export async function requireStoredKey(context: PhaseContext, stored: ResolvedCluster): Promise<void> {
  if (ownFile(stored, ENCRYPTION_FLAG)) await requireEncryptionKey(context);
}

/** Writes what the new API server will read. The files of the old one stay, for a rollback. */
export async function prepareHardening(context: PhaseContext, stored: ResolvedCluster): Promise<void> {
  const key = ownFile(context.config.cluster, ENCRYPTION_FLAG);
  if (key && !ownFile(stored, ENCRYPTION_FLAG)) await startEncrypting(context, key, stored);
  await ensureHardeningFiles(context);
}

async function startEncrypting(context: PhaseContext, key: string, stored: ResolvedCluster): Promise<void> {
  const { host, cluster, report } = context;
  if (!(await host.stat(key))) {
    if (argValue(stored.apiServer.extraArgs, ENCRYPTION_FLAG) !== undefined)
      throw unsafeChange("Secrets are encrypted with a configuration of the cluster's own", `Copy it to ${key} first.`);
    const controlPlanes = await cluster.list({ apiVersion: 'v1', kind: 'Node', labelSelector: CONTROL_PLANE_LABEL });
    if (controlPlanes.length > 1) {
      const hint =
        'Run `tkadm cluster rotate encryption-key --config FILE`, which turns encryption on for all of them in stages.';
      throw unsafeChange('the other control planes could not read the Secrets that this one would encrypt', hint);
    }
    await ensureEncryptionKey(context);
  }
  if (writesPlainText((await host.readText(key)) ?? '')) return;
  report.warn('A Secret that exists is encrypted only when it is next written', {
    hint: 'To write them all, run `kubectl get secrets -A -o json | kubectl replace -f -`.',
  });
}
