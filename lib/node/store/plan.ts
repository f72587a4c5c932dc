// What a planned control plane or etcd node keeps of its file, for the commands that come after init.

import type { Config } from '../../model/config/config.js';
import type { ResolvedConfig } from '../../model/config/resolved.js';
import { parseConfig } from '../../model/documents/load.js';
import { dumpConfig } from '../../model/documents/print.js';
import { resolveCluster } from '../../model/documents/resolve.js';
import { manifestPath, TKADM_DIRECTORY } from '../../model/paths.js';
import { ownNode, requirePlanFormat } from '../../model/plan/nodes.js';
import type { FileReader, Files } from '../../ports/host/files.js';

export const PLAN_RECORD = `${TKADM_DIRECTORY}/plan.yaml`;
/** An etcd node has it until it has registered. */
export const DEFERRED_JOIN = `${TKADM_DIRECTORY}/deferred-join.yaml`;

/** It holds no key or token, but the variables of components may hold a password. */
export async function writePlanRecord(host: Files, { cluster, given }: ResolvedConfig): Promise<void> {
  const { formatVersion, thisNode, nodes } = given.plan ?? {};
  const init = given.init && { ...given.init, bootstrapTokens: undefined, certificateKey: undefined };
  const content = dumpConfig({ init, cluster, plan: { formatVersion, thisNode, nodes } });
  await host.ensureFile({ path: PLAN_RECORD, content, mode: 0o600, directoryMode: 0o700, secret: true });
}

/** Nothing on a node that no plan made, or that has been reset since by a tool that leaves the record. */
export async function readPlanRecord(host: FileReader): Promise<Config | undefined> {
  const text = await host.readText(PLAN_RECORD);
  if (text === undefined) return undefined;
  const { source, ...record } = parseConfig(text, { file: PLAN_RECORD });
  requirePlanFormat(record.plan?.formatVersion, PLAN_RECORD);
  const isOtherRole = ownNode(record)?.role === 'etcd' && (await host.stat(manifestPath('kube-apiserver')));
  const { certificatesDir } = resolveCluster(record.cluster);
  return !isOtherRole && (await host.stat(`${certificatesDir}/etcd/ca.key`)) ? record : undefined;
}
