// What an EncryptionConfiguration becomes during a rotation.

import * as z from 'zod/mini';
import { TkadmError } from '../../base/errors/error.js';
import { dumpYaml } from '../../base/yaml/dump.js';
import { tryParse } from '../hardening/decryption.js';

type Provider = Readonly<Record<string, unknown>>;

export interface Document {
  readonly resources: readonly { readonly resources: readonly string[]; readonly providers: readonly Provider[] }[];
}

export interface EncryptionKey {
  readonly name: string;
  /** 32 bytes in base64, which every cipher takes. */
  readonly secret: string;
}

/** `last` only reads, and `first` also writes. `alone` has no other key beside it, and `strict` not even plain text. */
export type Place = 'last' | 'first' | 'alone' | 'strict';

const CIPHERS = ['aescbc', 'aesgcm', 'secretbox'];

function schema(): z.ZodMiniType<Document> {
  const entry = z.looseObject({
    resources: z.array(z.string()),
    providers: z.array(z.record(z.string(), z.unknown())),
  });
  return z.looseObject({ resources: z.array(entry) });
}

/** @throws `unsafe-change` for one whose key tkadm cannot replace. Its errors never quote the text. */
export function parseEncryption(text: string, path: string): Document {
  const document = schema().safeParse(tryParse(text)).data;
  const refuse = (problem: string, hint: string): never => {
    throw new TkadmError({ code: 'unsafe-change', message: `Nothing was changed: ${path} ${problem}`, hint });
  };
  if (!document) return refuse('is not an EncryptionConfiguration', 'Put back a good copy from another control plane.');
  if (document.resources.some(({ providers }) => providers.some(({ kms }) => kms)))
    refuse('uses a KMS provider, whose keys tkadm does not have', 'Rotate the key in the KMS itself.');
  if (ciphersOf(document).every((cipher) => cipher === undefined))
    refuse('encrypts nothing, and does not list secrets', 'Add an entry for `secrets` with the provider `identity`.');
  return document;
}

/** Whether it only reads with its keys, as at the first stage of turning encryption on. */
export function writesPlainText(text: string): boolean {
  return (
    schema()
      .safeParse(tryParse(text))
      .data?.resources.every(({ providers: [first] }) => first?.identity) === true
  );
}

/** The cipher that each entry is to write with. One that writes plain text goes on so, unless that leaves nothing encrypted. */
function ciphersOf({ resources: entries }: Document): (string | undefined)[] {
  const ciphers = entries.map(({ providers: [first] }) => CIPHERS.find((cipher) => first?.[cipher]));
  if (ciphers.some(Boolean)) return ciphers;
  return entries.map(({ resources }) => (resources.includes('secrets') ? 'secretbox' : undefined));
}

export function withEncryptionKey(document: Document, key: EncryptionKey, place: Place): string {
  const ciphers = ciphersOf(document);
  const resources = document.resources.map((entry, index) => {
    const [cipher, { providers }] = [ciphers[index], entry];
    const added: Provider[] = cipher ? [{ [cipher]: { keys: [{ ...key }] } }] : [];
    const plain = providers.filter(({ identity }) => identity);
    const lists = {
      last: [...providers, ...added],
      first: [...added, ...providers],
      alone: [...added, ...plain],
      strict: cipher ? added : plain,
    };
    return { ...entry, providers: lists[place] };
  });
  return dumpYaml({ ...document, resources });
}

/** What the entries name, by API group. `*` stands for any group, or for any resource. */
export function coveredResources({ resources }: Document): { readonly plural: string; readonly group: string }[] {
  return [...new Set(resources.flatMap((entry) => entry.resources))].map((name) => {
    const [plural = '', ...group] = name.split('.');
    return { plural, group: group.join('.') };
  });
}
