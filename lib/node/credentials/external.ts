import { TkadmError } from '../../base/errors/error.js';
import type { PhaseContext } from '../../engine/phase.js';
import { type AuthoritySpec, baseOf, CLUSTER_CA, leavesOf } from '../../model/catalogs/certificates.js';
import { kubeconfigsFor } from '../../model/catalogs/kubeconfigs.js';
import { kubeconfigPath } from '../../model/paths.js';
import { objectTo } from './existing.js';

/** Objects to a file that only an external CA can provide, and names all others that are missing with it. */
export async function objectToMissing(context: PhaseContext, authority: AuthoritySpec): Promise<void> {
  const { config, host, options } = context;
  const expected = [
    ...leavesOf(authority).flatMap((leaf) => ['crt', 'key'].map((end) => `${baseOf(leaf, config.cluster)}.${end}`)),
    ...(authority === CLUSTER_CA ? kubeconfigsFor(config) : []).map(({ name }) =>
      kubeconfigPath(name, options.kubeconfigDirectory),
    ),
  ];
  const found = await Promise.all(expected.map((path) => host.stat(path)));
  const missing = expected.filter((_, index) => !found[index]);
  const base = baseOf(authority, config.cluster);
  objectTo(
    context,
    new TkadmError({
      code: 'external-ca',
      message: `Without ${base}.key the CA is external, and cannot make what is missing: ${missing.join(', ')}`,
      hint: "Have the CA sign the requests that `tkadm certs generate-csr` writes, or put the CA's key in place.",
    }),
  );
}
