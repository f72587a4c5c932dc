import { TkadmError } from '../../lib/base/errors/error.js';
import type { PhaseContext } from '../../lib/engine/phase.js';
import { baseOf, LEAVES, withNames } from '../../lib/model/catalogs/certificates.js';
import { componentsFor } from '../../lib/model/components/catalog.js';
import { missingNames, surplusNames } from '../../lib/model/pki/verify.js';
import type { Step } from '../../lib/model/steps.js';
import { requireAuthority } from '../../lib/node/credentials/authority.js';
import { issueNow } from '../../lib/node/credentials/leaf.js';
import { stage } from '../../lib/node/rollout/step.js';
import { readRetired } from '../../lib/node/stored/retired.js';
import { readBundle, readKey, writeCertificate } from '../../lib/ports/files/pki.js';

/** A step for each certificate whose names are not those of the config. Its key stays. */
export async function reissueSteps(context: PhaseContext): Promise<Step[]> {
  const { config, host, report } = context;
  const steps: Step[] = [];
  const leaves = componentsFor(config).flatMap(({ name, certificates }) =>
    LEAVES.filter((spec) => certificates.includes(spec.name)).map((spec) => ({ name, spec })),
  );
  for (const { name, spec } of leaves) {
    const configured = spec.identity(config);
    const base = baseOf(spec, config.cluster);
    const [certificate] = (configured.dnsNames && (await readBundle(host, base))) ?? [];
    if (!certificate) continue;
    const kept = await namesToKeep(context, spec.name, `${base}.crt`, surplusNames(certificate, configured));
    if (kept.length > 0) report.info(`Keeping the other names of ${base}.crt: ${kept.join(', ')}`, { topic: 'kept' });
    const identity = withNames(kept, configured);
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

/** The names that no config has asked for were added by hand. They stay unless the run prunes. */
async function namesToKeep(
  { host, cluster, options }: PhaseContext,
  owner: string,
  file: string,
  surplus: readonly string[],
): Promise<string[]> {
  if (options.prune || surplus.length === 0) return [];
  const [isRetired, stat] = await Promise.all([readRetired(cluster), host.stat(file)]);
  return surplus.filter((value) => !isRetired({ owner, field: 'name', value }, stat?.modifiedAt));
}
