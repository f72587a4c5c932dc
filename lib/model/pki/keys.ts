import { createPrivateKey, createPublicKey, generateKeyPair, type KeyObject } from 'node:crypto';
import { promisify } from 'node:util';
import { TkadmError } from '../../base/errors/error.js';
import { pemBlocks } from './pem.js';

const PARAMETERS: Readonly<Record<KeyAlgorithm, { modulusLength: number } | { namedCurve: string }>> = {
  'RSA-2048': { modulusLength: 2048 },
  'RSA-3072': { modulusLength: 3072 },
  'RSA-4096': { modulusLength: 4096 },
  'ECDSA-P256': { namedCurve: 'prime256v1' },
  'ECDSA-P384': { namedCurve: 'secp384r1' },
};

/** Makes a private key, off the main thread. */
export async function generateKey(algorithm: KeyAlgorithm): Promise<KeyObject> {
  const parameters = PARAMETERS[algorithm];
  const generate = promisify(generateKeyPair);
  // Through PEM, since a key object that shares a lock with its finished job can deadlock in garbage collection.
  const publicKeyEncoding = { type: 'spki', format: 'pem' } as const;
  const privateKeyEncoding = { type: 'pkcs8', format: 'pem' } as const;
  const { privateKey } = await ('namedCurve' in parameters
    ? generate('ec', { ...parameters, publicKeyEncoding, privateKeyEncoding })
    : generate('rsa', { ...parameters, publicKeyEncoding, privateKeyEncoding }));
  return createPrivateKey(privateKey);
}

/** The algorithm of a public or private key, if it is one that tkadm can make. */
export function algorithmOf(key: KeyObject): KeyAlgorithm | undefined {
  const { modulusLength, namedCurve } = key.asymmetricKeyDetails ?? {};
  return (Object.keys(PARAMETERS) as KeyAlgorithm[]).find((algorithm) => {
    const wanted = PARAMETERS[algorithm];
    return 'namedCurve' in wanted ? wanted.namedCurve === namedCurve : wanted.modulusLength === modulusLength;
  });
}

/** Reads the first private key of a PEM text, in PKCS#1, PKCS#8 or SEC1. `source` names it in errors. */
export function parseKey(pem: string, source: string): KeyObject {
  const invalid = (problem: string): TkadmError =>
    new TkadmError({
      code: 'invalid-key',
      message: `Cannot use ${source}: ${problem}`,
      hint: 'Put a good copy in its place: an RSA or ECDSA private key in PEM form, with no passphrase.',
    });
  const block = pemBlocks(pem).find(({ label }) => label.endsWith('PRIVATE KEY'));
  if (!block) throw invalid('it holds no private key');
  if (/^(-----BEGIN |Proc-Type: 4,)ENCRYPTED/m.test(block.text)) throw invalid('the key is encrypted');
  let key: KeyObject;
  try {
    key = createPrivateKey(block.text);
  } catch {
    throw invalid('the key is damaged');
  }
  if (key.asymmetricKeyType === 'rsa' || key.asymmetricKeyType === 'ec') return key;
  throw invalid(`it holds a key of type ${key.asymmetricKeyType}`);
}

/** As kubeadm writes it: PKCS#1 for RSA, SEC1 for ECDSA. */
export function encodeKey(key: KeyObject): string {
  return key.export({ type: key.asymmetricKeyType === 'rsa' ? 'pkcs1' : 'sec1', format: 'pem' }).toString();
}

/** The public half of a private key. */
export function encodePublicKey(key: KeyObject): string {
  return createPublicKey(key).export({ type: 'spki', format: 'pem' }).toString();
}

export function isKeyAlgorithm(name: string): name is KeyAlgorithm {
  return Object.hasOwn(PARAMETERS, name);
}

/** The kind and size of a key. */
export type KeyAlgorithm = 'RSA-2048' | 'RSA-3072' | 'RSA-4096' | 'ECDSA-P256' | 'ECDSA-P384';
