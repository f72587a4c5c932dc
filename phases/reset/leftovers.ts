// The keys and Secrets that tkadm has put outside the folders that every reset empties.

import { posix } from 'node:path';
import { hardeningFile } from '../../lib/model/hardening/flags.js';
import { KUBERNETES_DIRECTORY, REPLACED_DIRECTORY, TKADM_DIRECTORY, TMP_DIRECTORY } from '../../lib/model/paths.js';
import { type ObservedNode, observeNode } from '../../lib/node/observe/observe.js';
import { isAutomaticBackup } from '../../lib/node/rollout/etcd.js';
import { leftDraft } from '../../lib/node/store/draft.js';
import { pkiFiles } from '../../lib/operations/backup/catalog.js';
import { draftOf, nameOfDraft } from '../../lib/ports/host/host.js';
import type { HostPort } from '../../lib/ports/host/port.js';

const SET_ASIDE = /^before-restore-\d{8}T\d{6}Z$/;

/**
 * Those that exist, each by its own name, since a user's files may lie beside them.
 * @param emptied the certificates folder that the reset empties anyway
 * @param hadMember whether this reset has removed an etcd member, whose manifest is then gone
 */
export async function findLeftovers(host: HostPort, emptied: string, hadMember = false): Promise<string[]> {
  const inFolder = async (folder: string, isOurs: (name: string) => boolean): Promise<string[]> =>
    ((await host.list(folder)) ?? []).filter(isOurs).map((name) => posix.join(folder, name));
  const isDraft = (name: string): boolean => nameOfDraft(name) !== undefined;
  const draft = await leftDraft(host);
  const found = [
    ...(await inFolder(TMP_DIRECTORY, (name) => isAutomaticBackup(name) || SET_ASIDE.test(name))),
    ...(await inFolder(KUBERNETES_DIRECTORY, isDraft)),
    ...(await inFolder(TKADM_DIRECTORY, isDraft)),
    ...(draft ? [draft] : []),
  ];
  for (const path of [REPLACED_DIRECTORY, ...ownKeys(await observeNode(host), emptied, hadMember)])
    if (await host.stat(path)) found.push(path);
  return [...new Set(found)];
}

/** An init that stopped before its manifests has named the folder only in its record. */
function ownKeys({ cluster, run, plan }: ObservedNode, emptied: string, hadMember: boolean): string[] {
  const recorded: unknown = JSON.parse(run?.settings.certificatesDir ?? 'null');
  const folders = [cluster.certificatesDir, ...(typeof recorded === 'string' ? [recorded] : [])];
  const isExternal = cluster.etcd.external !== undefined && !plan && !hadMember;
  return folders
    .filter((folder) => posix.resolve(folder) !== posix.resolve(emptied))
    .flatMap((certificatesDir) => {
      // An external etcd may run on this very host, and keeps its data.
      const spared = isExternal ? posix.join(certificatesDir, 'etcd/') : undefined;
      const files = pkiFiles({ ...cluster, certificatesDir }).filter((path) => !(spared && path.startsWith(spared)));
      return [...files, ...files.map(draftOf), hardeningFile({ certificatesDir }, '')];
    });
}
