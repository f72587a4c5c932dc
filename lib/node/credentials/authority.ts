import { TkadmError } from '../../base/errors/error.js';
import { parseDuration } from '../../base/time/duration.js';
import type { PhaseContext } from '../../engine/phase.js';
import { type AuthoritySpec, baseOf } from '../../model/catalogs/certificates.js';
import type { ResolvedConfig } from '../../model/config/resolved.js';
import { createAuthority } from '../../model/pki/issue.js';
import { datingProblem } from '../../model/pki/verify.js';
import { type Authority, ensureKey, readAuthority, writeCertificate } from '../../ports/files/pki.js';

type Reading = Pick<PhaseContext, 'config' | 'host' | 'report' | 'clock'>;

/** A node that joins or is planned gets the shared keys from elsewhere. With its own, it would be another cluster. */
export function makesSharedKeys({ node, given }: ResolvedConfig): boolean {
  return !node.join && !given.plan;
}

/** Makes a CA unless there is one. A joining node never does. */
export async function ensureAuthority(context: PhaseContext, spec: AuthoritySpec): Promise<void> {
  const { config, host, keys, clock, report } = context;
  const base = baseOf(spec, config.cluster);
  if (!makesSharedKeys(config) || (await host.stat(`${base}.crt`))) {
    const { signer, path } = await requireAuthority(context, spec);
    if (!signer) report.info(`${path} has no key beside it, so it is an external CA and nothing is signed with it`);
    return;
  }
  const key = await ensureKey(host, base, keys);
  const lifetime = parseDuration(config.cluster.caCertificateValidityPeriod);
  await writeCertificate(host, base, createAuthority(spec.commonName, { key, now: clock.now(), lifetime }));
}

/** Reads a CA that must be there already. */
export async function requireAuthority(
  { config, host, report, clock }: Reading,
  spec: AuthoritySpec,
): Promise<Authority> {
  const base = baseOf(spec, config.cluster);
  const authority = await readAuthority(host, base);
  if (!authority) throw missingAuthority(config, spec);
  // Any certificate of an external CA's bundle may be the one that signs.
  const candidates = authority.signer ? [authority.signer.certificate] : authority.bundle;
  const [problem, ...others] = candidates.map((certificate) => datingProblem(certificate, clock.now()));
  if (problem && others.every(Boolean)) {
    const hint = "Nothing that it signs is accepted meanwhile. Check this host's clock, or replace the CA.";
    report.warn(`The CA ${authority.path} ${problem}`, { hint });
  }
  return authority;
}

function missingAuthority({ cluster, node, given }: ResolvedConfig, spec: AuthoritySpec): TkadmError {
  const path = `${baseOf(spec, cluster)}.crt`;
  if (given.plan) {
    const message = `${path} does not exist, and a planned node makes no CA of its own`;
    return new TkadmError({ code: 'missing-certificate', message, hint: 'Run the whole of init with this file.' });
  }
  if (node.join) return missingSharedFiles([path]);
  return new TkadmError({
    code: 'missing-certificate',
    message: `${path}, ${spec.purpose}, does not exist`,
    hint: `For a new cluster, run the phase certs/${spec.name} first. For one that exists, copy it and its key from a control plane.`,
  });
}

/** The error for files that all control planes share, and so a joining one may not make. */
export function missingSharedFiles(paths: readonly string[]): TkadmError {
  return new TkadmError({
    code: 'missing-certificate',
    message: `This node lacks ${paths.join(', ')}, which all control planes must share`,
    hint:
      'Run `tkadm init phase upload-certs --upload-certs` on a control plane and join with the certificate key ' +
      'that it prints, or copy the shared certificates and keys from there.',
  });
}
