import * as z from 'zod/mini';
import { type Clock, systemClock } from '../../../lib/base/time/clock.js';
import { parseDuration } from '../../../lib/base/time/duration.js';
import { valueAt } from '../../../lib/base/yaml/value.js';
import { generateToken, parseToken } from '../../../lib/model/bootstrap/token.js';
import { AUTHORITIES } from '../../../lib/model/catalogs/certificates.js';
import { SHARED_ENCRYPTION_KEY } from '../../../lib/model/catalogs/shared.js';
import type { Config } from '../../../lib/model/config/config.js';
import { keyAlgorithm } from '../../../lib/model/config/derived.js';
import { resolveCluster } from '../../../lib/model/documents/resolve.js';
import { generateEncryptionDocument } from '../../../lib/model/hardening/documents.js';
import { parseBundle } from '../../../lib/model/pki/bundle.js';
import { generateCertificateKey } from '../../../lib/model/pki/certificate-key.js';
import { createAuthority } from '../../../lib/model/pki/issue.js';
import { encodeKey, generateKey, parseKey } from '../../../lib/model/pki/keys.js';
import { invalidPlan, PLAN_FORMAT, requirePlanFormat } from '../../../lib/model/plan/nodes.js';
import { mismatchedKey } from '../../../lib/ports/files/pki.js';

/** All that is random in a plan, as plain JSON. Whoever has it owns the cluster. */
export interface PlanSecrets {
  readonly formatVersion: number;
  /** RFC 3339. The permission to found the cluster counts from then. */
  readonly createdAt: string;
  /** Opens the keys in the files of control planes and etcd nodes. */
  readonly certificateKey: string;
  /** The bootstrap token of the workers. */
  readonly token: string;
  /** The bootstrap token of the etcd nodes. */
  readonly etcdToken: string;
  /** The files that control planes share, by the names they have in the Secret `kubeadm-certs`. The list is open. */
  readonly files: Readonly<Record<string, string>>;
}

/** What {@link createPlanSecrets} takes. */
export interface PlanSecretsOptions {
  /** The keys' algorithm and the CAs' lifetime come from it, and so do a first token and a certificate key. */
  readonly config?: Config;
  readonly clock?: Clock;
}

/** The first step of a plan: makes a cluster's CAs, keys and tokens. It touches no host. */
export async function createPlanSecrets(options: PlanSecretsOptions = {}): Promise<PlanSecrets> {
  const { config = {}, clock = systemClock } = options;
  const cluster = resolveCluster(config.cluster, config.source);
  const now = clock.now();
  const lifetime = parseDuration(cluster.caCertificateValidityPeriod);
  const authorities = AUTHORITIES.map(async ({ name, commonName }) => {
    const key = await generateKey(keyAlgorithm(cluster));
    const certificate = createAuthority(commonName, { key, now, lifetime });
    return { [`${name}.crt`]: certificate.toString(), [`${name}.key`]: encodeKey(key) };
  });
  const account = generateKey(keyAlgorithm(cluster)).then((key) => ({ 'sa.key': encodeKey(key) }));
  return {
    formatVersion: PLAN_FORMAT,
    createdAt: now.toISOString().replace(/\.\d+/, ''),
    certificateKey: config.init?.certificateKey ?? generateCertificateKey(),
    token: config.init?.bootstrapTokens?.[0]?.token ?? generateToken(),
    etcdToken: generateToken(),
    files: Object.assign(
      { [SHARED_ENCRYPTION_KEY]: generateEncryptionDocument() },
      ...(await Promise.all([...authorities, account])),
    ),
  };
}

/** Refuses secrets that were damaged while they were stored. No message shows any of them. */
export function checkSecrets(secrets: PlanSecrets): void {
  requirePlanFormat(valueAt(secrets, ['formatVersion']), "The plan's secrets");
  const shape = z.object({
    createdAt: z.iso.datetime({ offset: true }),
    certificateKey: z.string().check(z.regex(/^[\da-f]{64}$/i)),
    token: z.string(),
    etcdToken: z.string(),
    files: z.record(z.string(), z.string()),
  });
  const hint = 'Give what createPlanSecrets returned, unchanged.';
  const issues = shape.safeParse(secrets).error?.issues ?? [];
  if (issues.length > 0)
    throw invalidPlan(
      issues.map(({ path }) => ({ subject: `secrets.${path.join('.')}`, message: 'is damaged', hint })),
    );
  for (const token of [secrets.token, secrets.etcdToken]) parseToken(token);
  const file = (name: string): [string, string] => [secrets.files[name] ?? '', `${name} of the plan's secrets`];
  parseKey(...file('sa.key'));
  for (const { name } of AUTHORITIES) {
    const key = parseKey(...file(`${name}.key`));
    if (!parseBundle(...file(`${name}.crt`)).some((ca) => ca.checkPrivateKey(key))) throw mismatchedKey(name, hint);
  }
}
