import { baseOf, CLUSTER_CA } from '../../model/catalogs/certificates.js';
import { parsePod, podFlag } from '../../model/components/pods.js';
import { SIGNING_CERTIFICATE_FLAG, signerPath } from '../../model/components/signer.js';
import { manifestPath } from '../../model/paths.js';
import type { Step } from '../../model/steps.js';
import { gatherSurroundings } from '../../ports/files/surroundings.js';
import type { NodeContext } from './node.js';

/**
 * Moves the controller manager off a `ca.crt` that has become a bundle, which it could not start with. Nothing else in
 * its manifest changes.
 */
export async function signerSteps({ config: { cluster }, host }: NodeContext): Promise<Step[]> {
  const name = 'kube-controller-manager';
  const [path, bundle] = [manifestPath(name), `${baseOf(CLUSTER_CA, cluster)}.crt`];
  const before = await host.readText(path);
  if (before === undefined || !(await gatherSurroundings(host, cluster, [])).hasCaBundle) return [];
  if (podFlag(parsePod(Buffer.from(before)), SIGNING_CERTIFICATE_FLAG) !== bundle) return [];
  const flag = `--${SIGNING_CERTIFICATE_FLAG}=`;
  const after = before.replaceAll(flag + bundle, () => flag + signerPath(CLUSTER_CA, cluster));
  return after === before ? [] : [{ name, files: [{ path, before, after, mode: 0o600 }] }];
}
