import type { X509Certificate } from 'node:crypto';
import { TkadmError } from '../../lib/errors/error.js';
import { canonicalIp } from '../../lib/net/address.js';
import type { Identity } from '../../lib/pki/identity.js';
import { readBundle, readKey, writeCertificate } from '../../lib/pki/store.js';
import { missingNames } from '../../lib/pki/verify.js';
import { type Step, stage } from '../../lib/rollout/step.js';
import type { PhaseContext } from '../../lib/workflow/phase.js';
import { requireAuthority } from '../certs/authority.js';
import { baseOf, isInUse, LEAVES } from '../certs/catalog.js';
import { issueNow } from '../certs/leaf.js';
import { CERTIFICATES_OF } from '../running/certificates.js';

/** A step for each certificate whose names are not those of the config. Its key stays. */
export async function reissueSteps(context: PhaseContext): Promise<Step[]> {
  const { config, host, report } = context;
  const steps: Step[] = [];
  for (const spec of LEAVES.filter(({ authority }) => isInUse(authority, config.cluster))) {
    const identity = spec.identity(config);
    const base = baseOf(spec, config.cluster);
    const [certificate] = (identity.dnsNames && (await readBundle(host, base))) ?? [];
    if (!certificate) continue;
    const [gained, lost] = [missingNames(certificate, identity), surplusNames(certificate, identity)];
    if (gained.length + lost.length === 0) continue;

    const [{ signer }, key] = [await requireAuthority(context, spec.authority), await readKey(host, base)];
    if (!signer || !key) {
      if (gained.length === 0) continue;
      throw new TkadmError({
        code: 'external-ca',
        message: `${base}.crt lacks ${gained.join(', ')}, and cannot be made here without its key and its CA's`,
        hint: 'Have the CA sign the request that `tkadm certs generate-csr` writes, and run the same command again.',
      });
    }
    if (gained.length > 0) report.info(`${base}.crt gains ${gained.join(', ')}`);
    if (lost.length > 0)
      report.warn(`${base}.crt loses ${lost.join(', ')}`, {
        hint: 'To keep a name, list it among the SANs in the config.',
      });
    const [name = ''] = Object.entries(CERTIFICATES_OF).find(([, own]) => own.includes(spec.name)) ?? [];
    steps.push({
      name,
      files: await stage(host, (staging) => writeCertificate(staging, base, issueNow(context, identity, signer, key))),
    });
  }
  return steps;
}

function surplusNames({ subjectAltName = '' }: X509Certificate, { dnsNames = [], addresses = [] }: Identity): string[] {
  const canonical = (name: string): string => canonicalIp(name) ?? name.toLowerCase();
  const wanted = [...dnsNames, ...addresses].map(canonical);
  const present = [...subjectAltName.matchAll(/(?:DNS|IP Address):([^,]+)/g)].map(([, name = '']) => canonical(name));
  return present.filter((name) => !wanted.includes(name));
}
