import type { X509Certificate } from 'node:crypto';
import { canonicalIp } from '../../lib/base/addresses/address.js';
import { TkadmError } from '../../lib/base/errors/error.js';
import type { PhaseContext } from '../../lib/engine/phase.js';
import { baseOf, LEAVES } from '../../lib/model/catalogs/certificates.js';
import { componentsFor } from '../../lib/model/components/catalog.js';
import type { Identity } from '../../lib/model/pki/identity.js';
import { missingNames } from '../../lib/model/pki/verify.js';
import type { Step } from '../../lib/model/steps.js';
import { requireAuthority } from '../../lib/node/credentials/authority.js';
import { issueNow } from '../../lib/node/credentials/leaf.js';
import { stage } from '../../lib/node/rollout/step.js';
import { readBundle, readKey, writeCertificate } from '../../lib/ports/files/pki.js';

/** A step for each certificate whose names are not those of the config. Its key stays. */
export async function reissueSteps(context: PhaseContext): Promise<Step[]> {
  const { config, host, report } = context;
  const steps: Step[] = [];
  const leaves = componentsFor(config).flatMap(({ name, certificates }) =>
    LEAVES.filter((spec) => certificates.includes(spec.name)).map((spec) => ({ name, spec })),
  );
  for (const { name, spec } of leaves) {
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
