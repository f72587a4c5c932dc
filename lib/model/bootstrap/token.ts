import { randomInt } from 'node:crypto';
import type { V1Secret } from '@kubernetes/client-node';
import { TkadmError } from '../../base/errors/error.js';
import { parseDuration } from '../../base/time/duration.js';
import type { TokenSettings } from '../config/resolved.js';
import { type ObjectRef, secretRef } from '../objects/refs.js';

const ALPHABET = 'abcdefghijklmnopqrstuvwxyz0123456789';
export const SECRET_TYPE = 'bootstrap.kubernetes.io/token';
const USAGE_PREFIX = 'usage-bootstrap-';

/** A bootstrap token as the cluster stores it. */
export interface BootstrapToken {
  readonly token: string;
  readonly description?: string;
  /** RFC 3339. Absent when it never expires. */
  readonly expires?: string;
  readonly usages: readonly string[];
  readonly groups: readonly string[];
}

/** A new random bootstrap token, such as `abcdef.0123456789abcdef`. */
export function generateToken(): string {
  const random = (length: number): string =>
    Array.from({ length }, () => ALPHABET[randomInt(ALPHABET.length)]).join('');
  return `${random(6)}.${random(16)}`;
}

/** A token's public ID and its secret. */
export function parseToken(token: string): { readonly id: string; readonly secret: string } {
  const [, id, secret] = /^([a-z0-9]{6})\.([a-z0-9]{16})$/.exec(token) ?? [];
  if (id !== undefined && secret !== undefined) return { id, secret };
  throw new TkadmError({
    code: 'invalid-token',
    message: 'A bootstrap token is 6 lower-case letters or digits, a dot, and 16 more',
    hint: 'Check that it was copied whole, or make one with `tkadm token generate`.',
  });
}

/** Makes the token if there is none, and turns its lifetime into a date. */
export function issueToken({ token = generateToken(), ttl, ...settings }: TokenSettings, now: Date): BootstrapToken {
  const lifetime = ttl === undefined ? 0 : parseDuration(ttl);
  const end = settings.expires ?? (lifetime > 0 ? now.getTime() + lifetime : undefined);
  const expires = end === undefined ? undefined : new Date(end).toISOString().replace(/\.\d+Z$/, 'Z');
  return { ...settings, token, expires };
}

export function hasExpired({ expires }: BootstrapToken, now: Date): boolean {
  return expires !== undefined && Date.parse(expires) <= now.getTime();
}

export function tokenRef(id: string): ObjectRef {
  return secretRef(`bootstrap-token-${id}`);
}

export function tokenSecret({ token, description, expires, usages, groups }: BootstrapToken): V1Secret {
  const { id, secret } = parseToken(token);
  const fields = {
    'token-id': id,
    'token-secret': secret,
    description,
    expiration: expires,
    'auth-extra-groups': groups.join(','),
    ...Object.fromEntries(usages.map((usage) => [USAGE_PREFIX + usage, 'true'])),
  };
  const data = Object.entries(fields).flatMap(([key, value]) =>
    value ? [[key, Buffer.from(value).toString('base64')]] : [],
  );
  const { apiVersion, kind, name, namespace } = tokenRef(id);
  return { apiVersion, kind, metadata: { name, namespace }, type: SECRET_TYPE, data: Object.fromEntries(data) };
}

/** The token that a Secret holds, or nothing if the API server would not take it for one. */
export function tokenIn(secret: V1Secret): BootstrapToken | undefined {
  const field = (key: string): string | undefined =>
    Buffer.from(secret.data?.[key] ?? '', 'base64').toString() || undefined;
  const token = `${field('token-id')}.${field('token-secret')}`;
  if (!/^[a-z0-9]{6}\.[a-z0-9]{16}$/.test(token) || secret.metadata?.name !== tokenRef(token.slice(0, 6)).name)
    return undefined;
  const usages = Object.keys(secret.data ?? {}).filter((key) => key.startsWith(USAGE_PREFIX) && field(key) === 'true');
  return {
    token,
    description: field('description'),
    expires: field('expiration'),
    usages: usages.map((key) => key.slice(USAGE_PREFIX.length)).sort(),
    groups: field('auth-extra-groups')?.split(',') ?? [],
  };
}
