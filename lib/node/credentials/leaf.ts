import type { KeyObject, X509Certificate } from 'node:crypto';
import { TkadmError } from '../../base/errors/error.js';
import { parseDuration } from '../../base/time/duration.js';
import type { PhaseContext } from '../../engine/phase.js';
import { baseOf, type LeafSpec } from '../../model/catalogs/certificates.js';
import type { Bundle } from '../../model/pki/bundle.js';
import type { Identity } from '../../model/pki/identity.js';
import { issueCertificate, type Signer } from '../../model/pki/issue.js';
import { hasSubject, missingNames } from '../../model/pki/verify.js';
import {
  type Authority,
  ensureKey,
  mismatchedKey,
  readBundle,
  readKey,
  writeCertificate,
} from '../../ports/files/pki.js';
import { requireAuthority } from './authority.js';
import { checkChain, correctingSigner, objectTo, renewalHint } from './existing.js';
import { objectToMissing } from './external.js';

/** A certificate that starts now and lasts as long as the config says. */
export function issueNow(
  { config, clock }: Pick<PhaseContext, 'config' | 'clock'>,
  identity: Identity,
  signer: Signer,
  key: KeyObject,
): X509Certificate {
  const lifetime = parseDuration(config.cluster.certificateValidityPeriod);
  return issueCertificate(identity, signer, { key, now: clock.now(), lifetime });
}

/** Makes a certificate and its key, or checks the ones that are there. */
export async function ensureLeaf(context: PhaseContext, spec: LeafSpec): Promise<void> {
  const { config, host, keys } = context;
  const base = baseOf(spec, config.cluster);
  const authority = await requireAuthority(context, spec.authority);
  const existing = await readBundle(host, base);
  if (existing) return checkLeaf(context, spec, existing, authority);
  if (!authority.signer) return objectToMissing(context, spec.authority);
  const key = await ensureKey(host, base, keys);
  await writeCertificate(host, base, issueNow(context, spec.identity(config), authority.signer, key));
}

async function checkLeaf(context: PhaseContext, spec: LeafSpec, bundle: Bundle, authority: Authority): Promise<void> {
  const { config, host, clock, report } = context;
  const base = baseOf(spec, config.cluster);
  const path = `${base}.crt`;
  const [certificate] = bundle;
  const remake = authority.signer
    ? `move ${path} away and run the same command again`
    : 'have the CA sign a new request from `tkadm certs generate-csr`';

  const key = await readKey(host, base);
  if (!key) {
    const message = `${path} is there, but its key ${base}.key is not`;
    throw new TkadmError({ code: 'missing-key', message, hint: `Put the key back, or ${remake}.` });
  }
  if (!certificate.checkPrivateKey(key)) throw mismatchedKey(base, `Put the matching pair in place, or ${remake}.`);

  const identity = spec.identity(config);
  const outdated = checkChain(path, bundle, authority, clock.now());
  const missing = missingNames(certificate, identity);
  const signer = correctingSigner(context, authority);
  if (signer && (outdated || missing.length > 0 || (spec.subjectVaries && !hasSubject(certificate, identity))))
    return writeCertificate(host, base, issueNow(context, identity, signer, key));

  if (outdated) {
    const hint = renewalHint(spec.name, authority);
    objectTo(context, new TkadmError({ code: 'expired-certificate', message: outdated, hint }));
  }
  if (missing.length === 0) return;
  const message = `${path} is not valid for ${missing.join(', ')}`;
  const hint = `To get one for this node's names, ${remake}.`;
  // As in kubeadm, init trusts what it was given. On join it is most likely another node's, copied with the CAs.
  if (config.node.join) objectTo(context, new TkadmError({ code: 'wrong-certificate-names', message, hint }));
  else report.warn(message, { hint });
}
