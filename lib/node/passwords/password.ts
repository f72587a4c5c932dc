import { createPublicKey, type KeyObject } from 'node:crypto';
import { TkadmError } from '../../base/errors/error.js';
import { valueAt } from '../../base/yaml/value.js';
import { TKADM_DIRECTORY } from '../../model/paths.js';
import { encodeKey, generateKey, parseKey } from '../../model/pki/keys.js';
import type { Files } from '../../ports/host/files.js';

/** Neither tkadm's reset nor kubeadm's deletes it. */
export const PASSWORD_FILE = `${TKADM_DIRECTORY}/node-password.json`;
const FORMAT_VERSION = 1;

/** This host's password, which is a private key. It is made once, and is on disk before anything is signed with it. */
export async function ensurePassword(files: Files): Promise<KeyObject> {
  const content = async (): Promise<string> => {
    const privateKey = encodeKey(await generateKey('ECDSA-P256'));
    return `${JSON.stringify({ formatVersion: FORMAT_VERSION, privateKey })}\n`;
  };
  const path = PASSWORD_FILE;
  await files.ensureFile({ path, content, mode: 0o600, directoryMode: 0o700, policy: 'create', secret: true });
  return parsePassword((await files.readText(path)) ?? '');
}

/** What verifies a password, and tells nothing of it: the public key, as base64 of its DER. */
export function verifierOf(password: KeyObject): string {
  return createPublicKey(password).export({ type: 'spki', format: 'der' }).toString('base64');
}

function parsePassword(text: string): KeyObject {
  let version: unknown;
  try {
    const stored: unknown = JSON.parse(text);
    version = valueAt(stored, ['formatVersion']);
    if (version === FORMAT_VERSION) return parseKey(`${valueAt(stored, ['privateKey'])}`, PASSWORD_FILE);
  } catch {
    // Told below, without the text.
  }
  if (typeof version === 'number' && version > FORMAT_VERSION) {
    const message = `${PASSWORD_FILE} has format ${version}, and this tkadm reads up to ${FORMAT_VERSION}`;
    throw new TkadmError({ code: 'newer-format', message, hint: 'Use the tkadm that wrote it, or a later one.' });
  }
  throw new TkadmError({
    code: 'invalid-state',
    message: `${PASSWORD_FILE} is damaged`,
    hint: "Put back a good copy. Or move it away, and free this node's name with `kubectl delete node NAME`.",
  });
}
