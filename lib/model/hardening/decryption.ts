// Whether an API server with a given EncryptionConfiguration could read a value in etcd.

import { createDecipheriv } from 'node:crypto';
import * as z from 'zod/mini';
import { codeOf } from '../../base/errors/error.js';
import { parseYaml } from '../../base/yaml/parse.js';

const ENCRYPTED = 'k8s:enc:';
/** How an object begins: in protobuf, JSON or CBOR. */
const OBJECT_STARTS = ['6b387300', '7b22', 'd9d9f7'];
/** The resources that etcd keeps under another name. */
const STORED_AS: ReadonlyMap<string, string> = new Map([
  ['ingresses', 'ingress'],
  ['nodes', 'minions'],
  ['replicationcontrollers', 'controllers'],
]);

/** One object in etcd. */
export interface StoredValue {
  readonly key: string;
  readonly value: Buffer;
}

/** A provider with one of its keys. */
interface Opener {
  /** What the values that it wrote begin with. */
  readonly prefix: string;
  /** Throws, or gives something that is no object, if the key is another. A KMS has none, and is taken at its name. */
  open?(sealed: Buffer, etcdKey: string): Uint8Array;
}

interface Rule {
  readonly resources: readonly string[];
  readonly openers: readonly Opener[];
  readonly readsPlain: boolean;
}

/**
 * A test for the values under an API server's `--etcd-prefix`. Where it cannot tell, it says yes.
 * @param text the EncryptionConfiguration. With none, or one that makes no sense, only plain values can be read.
 */
export async function readabilityWith(
  text: string | undefined,
  prefix: string,
): Promise<(stored: StoredValue) => boolean> {
  const rules = await rulesIn(text ?? '');
  return ({ key, value }) => {
    // A custom resource's group comes before its name.
    const [first = '', second] = key.slice(prefix.length).split('/');
    const folder = first.includes('.') || second === 'endpoints' ? second : first;
    const isNamed = (resource: string): boolean => {
      const [name = ''] = resource.split('.');
      return (STORED_AS.get(name) ?? name) === folder;
    };
    if (!isEncrypted(value)) return rules.find(({ resources }) => resources.some(isNamed))?.readsPlain ?? true;
    return rules
      .filter(({ resources }) => resources.some((resource) => resource.startsWith('*') || isNamed(resource)))
      .some(({ openers }) => openers.some((opener) => opens(opener, { key, value })));
  };
}

export function isEncrypted(value: Buffer): boolean {
  return startsWith(value, ENCRYPTED);
}

/** How a value is stored, such as `aescbc with the key key1`. */
export function describeStorage(value: Buffer): string {
  const [, provider, name] = /^k8s:enc:(\w+):v\d+:([^:]*):/.exec(value.toString('latin1', 0, 300)) ?? [];
  return provider
    ? `encrypted by ${provider} with the key ${name}`
    : 'not encrypted, which takes the provider identity';
}

function opens({ prefix, open }: Opener, { key, value }: StoredValue): boolean {
  if (!startsWith(value, prefix)) return false;
  try {
    const start = open && Buffer.from(open(value.subarray(Buffer.byteLength(prefix)), key)).toString('hex', 0, 4);
    return start === undefined || OBJECT_STARTS.some((magic) => start.startsWith(magic));
  } catch {
    return false;
  }
}

function startsWith(value: Buffer, prefix: string): boolean {
  return value.subarray(0, Buffer.byteLength(prefix)).equals(Buffer.from(prefix));
}

async function rulesIn(text: string): Promise<Rule[]> {
  const { xsalsa20poly1305 } = await import('@noble/ciphers/salsa.js');
  const ciphers = {
    aescbc(key: Buffer, sealed: Buffer): Uint8Array {
      const decipher = createDecipheriv(`aes-${key.length * 8}-cbc`, key, sealed.subarray(0, 16));
      return Buffer.concat([decipher.update(sealed.subarray(16)), decipher.final()]);
    },
    aesgcm(key: Buffer, sealed: Buffer, etcdKey: string): Uint8Array {
      const decipher = createDecipheriv(`aes-${key.length * 8}-gcm` as 'aes-256-gcm', key, sealed.subarray(0, 12));
      decipher.setAAD(Buffer.from(etcdKey)).setAuthTag(sealed.subarray(-16));
      return Buffer.concat([decipher.update(sealed.subarray(12, -16)), decipher.final()]);
    },
    secretbox: (key: Buffer, sealed: Buffer): Uint8Array =>
      xsalsa20poly1305(key, sealed.subarray(0, 24)).decrypt(sealed.subarray(24)),
  };
  const keyed = z.nullish(z.object({ keys: z.array(z.object({ name: z.string(), secret: z.string() })) }));
  const kms = z.nullish(z.object({ name: z.string(), apiVersion: z.nullish(z.string()) }));
  const provider = z.object({ aescbc: keyed, aesgcm: keyed, secretbox: keyed, kms, identity: z.nullish(z.object({})) });
  const entry = z.object({ resources: z.array(z.string()), providers: z.array(provider) });
  const { resources: entries = [] } = z.object({ resources: z.array(entry) }).safeParse(tryParse(text)).data ?? {};

  const openersOf = (given: z.infer<typeof provider>): Opener[] => [
    ...(given.kms ? [{ prefix: `${ENCRYPTED}kms:${given.kms.apiVersion ?? 'v1'}:${given.kms.name}:` }] : []),
    ...(['aescbc', 'aesgcm', 'secretbox'] as const).flatMap((cipher) =>
      (given[cipher]?.keys ?? []).map(({ name, secret }) => ({
        prefix: `${ENCRYPTED}${cipher}:v1:${name}:`,
        open: (sealed: Buffer, etcdKey: string) => ciphers[cipher](Buffer.from(secret, 'base64'), sealed, etcdKey),
      })),
    ),
  ];
  return entries.map(({ resources, providers }) => ({
    resources,
    openers: providers.flatMap(openersOf),
    readsPlain: providers.some(({ identity }) => identity),
  }));
}

/** The parser's error could quote a key. */
export function tryParse(text: string): unknown {
  try {
    return parseYaml(text, 'EncryptionConfiguration');
  } catch (error) {
    if (codeOf(error) === 'invalid-yaml') return undefined;
    throw error;
  }
}
