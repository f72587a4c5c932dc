import { baseOf, CLUSTER_CA } from '../../model/catalogs/certificates.js';
import { parsePod, podFlag } from '../../model/components/pods.js';
import { SIGNING_CERTIFICATE_FLAG, signerPath } from '../../model/components/signer.js';
import { manifestPath } from '../../model/paths.js';
import type { Step } from '../../model/steps.js';
import { gatherSurroundings } from '../../ports/files/surroundings.js';
import type { NodeContext } from './node.js';

/** Moves the controller manager off a `ca.crt` that has become a bundle, which it could not start with. */
export async function signerSteps(context: NodeContext): Promise<Step[]> {
  const { hasCaBundle } = await gatherSurroundings(context.host, context.config.cluster, []);
  return hasCaBundle ? signWith(context, 'own-file') : [];
}

/** Has the controller manager sign with `ca-signer.crt`, or with `ca.crt`. Nothing else in its manifest changes. */
export async function signWith({ config: { cluster }, host }: NodeContext, file: 'own-file' | 'ca'): Promise<Step[]> {
  const name = 'kube-controller-manager';
  const [path, own, ca] = [manifestPath(name), signerPath(CLUSTER_CA, cluster), `${baseOf(CLUSTER_CA, cluster)}.crt`];
  const [from, to] = file === 'ca' ? [own, ca] : [ca, own];
  const before = await host.readText(path);
  if (before === undefined || podFlag(parsePod(Buffer.from(before)), SIGNING_CERTIFICATE_FLAG) !== from) return [];
  const flag = `--${SIGNING_CERTIFICATE_FLAG}=`;
  const after = before.replaceAll(flag + from, () => flag + to);
  return after === before ? [] : [{ name, files: [{ path, before, after, mode: 0o600 }] }];
}
