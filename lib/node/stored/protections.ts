// The part of a TkadmConfiguration that holds for the whole cluster, in a ConfigMap that kubeadm never reads.

import type { V1ConfigMap } from '@kubernetes/client-node';
import { together } from '../../base/effects/together.js';
import { dumpYaml } from '../../base/yaml/dump.js';
import type { Protections, TkadmConfiguration } from '../../model/config/config.js';
import { invalidConfig } from '../../model/config/report.js';
import { parseConfig } from '../../model/documents/load.js';
import { BOOTSTRAPPERS_GROUP, group, NODES_GROUP, readAccess } from '../../model/objects/rbac.js';
import { configMapRef, type ObjectRef } from '../../model/objects/refs.js';
import { DOCUMENT_TYPES } from '../../model/schema/documents.js';
import { readEntry, unavailable } from '../../ports/cluster/config-map.js';
import type { ClusterPort } from '../../ports/cluster/port.js';

export const TKADM_CONFIG: ObjectRef = configMapRef('tkadm-config');
const { apiVersion, kind: KEY } = DOCUMENT_TYPES.tkadm;

/** Only the fields that are set. The rest of a document is one node's own, and may hold secrets. */
export function protectionsOf(document: TkadmConfiguration = {}): Protections {
  return { ...(document.hardening && { hardening: document.hardening }), ...servicesOf(document) };
}

/** Only the settings that bring a service of tkadm's to a node, as far as they are set. */
export function servicesOf(document: TkadmConfiguration = {}): Omit<Protections, 'hardening'> {
  const names = ['nodePasswords', 'kubeletServingCertificates', 'renewCertificates'] as const;
  return Object.fromEntries(names.flatMap((name) => (document[name] === undefined ? [] : [[name, document[name]]])));
}

/**
 * What the cluster stores, with the fields that are given in their place. Where nothing is stored, only an
 * administrator is told so, and a token or a node gets a 403: `mayBeForbidden` takes that as nothing.
 */
export async function readProtections(
  cluster: ClusterPort,
  { given, mayBeForbidden = false }: { readonly given?: TkadmConfiguration; readonly mayBeForbidden?: boolean } = {},
): Promise<Protections> {
  const entry = await readEntry(cluster, TKADM_CONFIG, KEY);
  if (entry.status === 'forbidden' && !mayBeForbidden) throw unavailable(TKADM_CONFIG, entry.status);
  if (entry.status !== 'found') return protectionsOf(given);
  const file = `${TKADM_CONFIG.namespace}/${TKADM_CONFIG.name}`;
  const { tkadm } = parseConfig(entry.text, { file });
  if (!tkadm) throw invalidConfig([{ location: file, message: `holds no ${KEY}` }], file);
  return { ...protectionsOf(tkadm), ...protectionsOf(given) };
}

/** Stores the fields that are given, and keeps the others. Without any, it does not touch the cluster. */
export async function storeProtections(cluster: ClusterPort, given: TkadmConfiguration | undefined): Promise<void> {
  if (Object.keys(protectionsOf(given)).length === 0) return;
  const data = { [KEY]: dumpYaml({ apiVersion, kind: KEY, ...(await readProtections(cluster, { given })) }) };
  const { name, namespace } = TKADM_CONFIG;
  const configMap: V1ConfigMap = { apiVersion: 'v1', kind: 'ConfigMap', metadata: { name, namespace }, data };
  const rights = readAccess('tkadm:tkadm-config', TKADM_CONFIG, [group(BOOTSTRAPPERS_GROUP), group(NODES_GROUP)]);
  await together([configMap, ...rights].map((object) => cluster.ensure(object)));
}
