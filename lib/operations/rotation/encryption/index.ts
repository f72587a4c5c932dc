// The rotation of the key that encrypts data in etcd. In a cluster without one, it turns encryption on.

import { randomBytes } from 'node:crypto';
import { TkadmError } from '../../../base/errors/error.js';
import { hostPathOfFlag, podFlag } from '../../../model/components/pods.js';
import type { Protections } from '../../../model/config/config.js';
import { plainEncryptionDocument } from '../../../model/hardening/documents.js';
import { ENCRYPTION_FLAG, encryptionFile } from '../../../model/hardening/flags.js';
import {
  coveredResources,
  type Place,
  parseEncryption,
  withEncryptionKey,
} from '../../../model/rotation/encryption.js';
import { hasReached, type Material, type Rotation } from '../../../model/rotation/rotation.js';
import { KEY_RECORD, recordEncryptionKey } from '../../../node/stored/key-record.js';
import { readManifest } from '../../../ports/files/manifests.js';
import {
  changeTo,
  type NodeContext,
  type NodeWork,
  OLD_COPIES,
  type Procedure,
  type RotatingCluster,
  type RotatingNode,
} from '../procedure.js';
import { rewriteObjects } from './rewrite.js';

const API_SERVER = 'kube-apiserver';
const FILE = 'encryption.yaml';

export const encryptionKey: Procedure = {
  noun: 'the encryption key',
  sparesOtherNodes: true,
  present,
  successors: async ({ clock }) => ({
    name: `key-${clock.now().toISOString().replace(/\D/g, '').slice(0, 14)}`,
    secret: randomBytes(32).toString('base64'),
  }),
  onNode: [changeFile],
  settings(rotation): Protections | undefined {
    const isDue = wasOff(rotation) && rotation.stage === (rotation.isAborting ? 'drop' : 'trust');
    return isDue ? { hardening: { encryptSecrets: !rotation.isAborting } } : undefined;
  },
  async afterSettings({ config, host, rotation }): Promise<void> {
    if (rotation.isAborting) await host.remove(encryptionFile(config.cluster));
  },
  onCluster,
  leftovers: async ({ rotation }) =>
    wasOff(rotation)
      ? [
          {
            kind: 'config',
            message:
              "The cluster has `hardening.encryptSecrets` on now. Add that to your file's TkadmConfiguration, so that a cluster made from it has it too.",
          },
          {
            kind: 'backups',
            message:
              'Earlier backups and snapshots of etcd hold the Secrets unencrypted. Make a new backup, and delete those.',
          },
        ]
      : [...OLD_COPIES],
};

function wasOff({ material }: Rotation): boolean {
  return material.old[FILE] === undefined;
}

async function present({ config, host, observed }: NodeContext): Promise<Material> {
  const api = observed.manifests.get(API_SERVER) ?? {};
  const [flag, unused] = [podFlag(api, ENCRYPTION_FLAG), encryptionFile(config.cluster)];
  if (!flag && !(await host.stat(unused))) return {};
  const path = hostPathOfFlag(api, ENCRYPTION_FLAG);
  const text = path && (await host.readText(path));
  if (path && text) return parseEncryption(text, path) && { [FILE]: text };
  const [problem, hint] = flag
    ? [
        `the API server's ${flag} is not a file of this host`,
        'Mount it from the host, or rotate its key where it comes from.',
      ]
    : [`${unused} is there, but the API server does not use it`, 'If no Secret is encrypted with it, move it away.'];
  throw new TkadmError({ code: 'unsafe-change', message: `Nothing was changed: ${problem}`, hint });
}

function documentWith({ material }: Rotation, place: Place | undefined): string {
  const text = material.old[FILE] ?? plainEncryptionDocument();
  const { name = '', secret = '' } = material.new;
  return place ? withEncryptionKey(parseEncryption(text, FILE), { name, secret }, place) : text;
}

/** The way back ends with the very file that the cluster had. */
function documentAt(rotation: Rotation): string {
  if (hasReached(rotation, 'drop')) return documentWith(rotation, rotation.isAborting ? undefined : 'alone');
  return documentWith(rotation, hasReached(rotation, 'encrypt') && !rotation.isAborting ? 'first' : 'last');
}

async function changeFile({ config, host, rotation }: RotatingNode): Promise<NodeWork> {
  const inUse = hostPathOfFlag((await readManifest(host, API_SERVER)) ?? {}, ENCRYPTION_FLAG);
  const files = await changeTo(host, inUse ?? encryptionFile(config.cluster), documentAt(rotation));
  return inUse && files.length > 0 ? { steps: [{ name: API_SERVER, files }] } : { files };
}

async function onCluster(context: RotatingCluster): Promise<void> {
  const { cluster, rotation } = context;
  if (hasReached(rotation, 'drop') && rotation.isAborting && wasOff(rotation))
    return void (await cluster.remove(KEY_RECORD));
  await recordEncryptionKey(context);
  if (rotation.stage !== 'rewrite' && rotation.stage !== 'ready') return;
  const covered = coveredResources(parseEncryption(documentWith(rotation, undefined), FILE));
  await rewriteObjects(context, covered, documentWith(rotation, rotation.isAborting ? undefined : 'strict'));
}
