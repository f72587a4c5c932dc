// What a planned control plane or etcd node keeps of its file, for the commands that come after init.

import type { Config } from '../../model/config/config.js';
import type { ResolvedConfig } from '../../model/config/resolved.js';
import { parseConfig } from '../../model/documents/load.js';
import { dumpConfig } from '../../model/documents/print.js';
import { resolveCluster } from '../../model/documents/resolve.js';
import { manifestPath } from '../../model/paths.js';
import { ownNode, requirePlanFormat } from '../../model/plan/nodes.js';
import type { FileReader, Files } from '../../ports/host/files.js';
import { DEFERRED, type NodeRecord, PLAN } from './records.js';
import { isStale, remember } from './store.js';

export const PLAN_RECORD = PLAN.path;
/** An etcd node has it until it has registered. */
export const DEFERRED_JOIN = DEFERRED.path;

/** It holds no key or token, but the variables of components may hold a password. */
export async function writePlanRecord(host: Files, { cluster, given }: ResolvedConfig): Promise<void> {
  const { formatVersion, thisNode, nodes } = given.plan ?? {};
  const init = given.init && { ...given.init, bootstrapTokens: undefined, certificateKey: undefined };
  await remember(host, PLAN, dumpConfig({ init, cluster, plan: { formatVersion, thisNode, nodes } }));
}

/** Nothing on a node that no plan made, or that has been reset since by a tool that leaves the record. */
export async function readPlanRecord(host: FileReader): Promise<Config | undefined> {
  const stored = await readConfigRecord(host, PLAN);
  if (!stored) return undefined;
  const { source, ...record } = stored;
  const isOtherRole = ownNode(record)?.role === 'etcd' && (await host.stat(manifestPath('kube-apiserver')));
  const { certificatesDir } = resolveCluster(record.cluster);
  return !isOtherRole && (await host.stat(`${certificatesDir}/etcd/ca.key`)) ? record : undefined;
}

export function writeDeferredJoin(host: Files, config: Config): Promise<void> {
  return remember(host, DEFERRED, dumpConfig(config));
}

export function readDeferredJoin(host: FileReader): Promise<Config | undefined> {
  return readConfigRecord(host, DEFERRED);
}

async function readConfigRecord(host: FileReader, record: NodeRecord): Promise<Config | undefined> {
  const text = await host.readText(record.path);
  if (text === undefined) return undefined;
  const config = parseConfig(text, { file: record.path });
  requirePlanFormat(config.plan?.formatVersion, record.path);
  // Whoever reads the state reports damage to it or to its CA.
  return (await isStale(host, record).catch(() => false)) ? undefined : config;
}
