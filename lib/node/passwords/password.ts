import { createPublicKey, type KeyObject } from 'node:crypto';
import { encodeKey, generateKey, parseKey } from '../../model/pki/keys.js';
import type { Files } from '../../ports/host/files.js';
import { PRIVATE_FILE, parseRecord, printRecord } from '../../ports/host/records.js';
import { PASSWORD } from '../store/records.js';

export const PASSWORD_FILE = PASSWORD.path;

/** This host's password, which is a private key. It is made once, and is on disk before anything is signed with it. */
export async function ensurePassword(files: Files): Promise<KeyObject> {
  const content = async (): Promise<string> =>
    printRecord(PASSWORD, { privateKey: encodeKey(await generateKey('ECDSA-P256')) });
  await files.ensureFile({ path: PASSWORD_FILE, content, policy: 'create', ...PRIVATE_FILE });
  return parseKey(parseRecord(PASSWORD, (await files.readText(PASSWORD_FILE)) ?? '').privateKey, PASSWORD_FILE);
}

/** What verifies a password, and tells nothing of it: the public key, as base64 of its DER. */
export function verifierOf(password: KeyObject): string {
  return createPublicKey(password).export({ type: 'spki', format: 'der' }).toString('base64');
}
