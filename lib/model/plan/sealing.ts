import { createHmac, hkdfSync } from 'node:crypto';
import { TkadmError } from '../../base/errors/error.js';
import { seal, unseal } from '../catalogs/shared.js';
import type { Config } from '../config/config.js';
import { invalidPlan } from './nodes.js';

/** The names that tokens are sealed under, beside the files. */
export const SEALED_TOKEN = 'token';
export const SEALED_ETCD_TOKEN = 'etcd-token';

/** That of a later entry of `bootstrapTokens`. */
export function sealedTokenName(index: number): string {
  return `${SEALED_TOKEN}-${index}`;
}

export const KEY_VARIABLE = 'TKADM_CERTIFICATE_KEY';

/** The nonce is a keyed digest of the content: equal inputs give equal files, and no two contents share a nonce. */
export function sealAll(contents: Readonly<Record<string, string>>, certificateKey: string): Record<string, string> {
  const nonceKey = Buffer.from(hkdfSync('sha256', Buffer.from(certificateKey, 'hex'), '', 'tkadm plan nonces', 32));
  const entries = Object.entries(contents).map(([name, content]) => {
    const nonce = createHmac('sha256', nonceKey).update(content).digest();
    return [name, seal(Buffer.from(content), certificateKey, nonce).toString('base64')];
  });
  return Object.fromEntries(entries);
}

/** What is sealed in a planned file, by name. */
export function unsealAll({ plan }: Config, certificateKey: string | undefined): Map<string, string> {
  const hint = `Give the key from the plan's certificate-key file, with the config field \`certificateKey\` or in ${KEY_VARIABLE}.`;
  if (certificateKey === undefined)
    throw new TkadmError({ code: 'missing-certificate-key', message: 'The keys in this file are sealed', hint });
  const entries = Object.entries(plan?.sealed ?? {});
  const opened = new Map<string, string>();
  for (const [name, value] of entries) {
    const content = /^[\da-f]{64}$/i.test(certificateKey) && unseal(Buffer.from(value, 'base64'), certificateKey);
    if (content) opened.set(name, content.toString());
  }
  if (entries.length > 0 && opened.size === 0) {
    const message = "The certificate key does not open this file: it is mistyped, or another plan's";
    throw new TkadmError({ code: 'wrong-certificate-key', message, hint });
  }
  for (const [name] of entries) entryOf(opened, name);
  return opened;
}

export function entryOf(opened: ReadonlyMap<string, string>, name: string): string {
  const content = opened.get(name);
  if (content !== undefined) return content;
  throw invalidPlan([{ subject: `sealed.${name}`, message: 'is missing or damaged', hint: 'Copy the file again.' }]);
}
