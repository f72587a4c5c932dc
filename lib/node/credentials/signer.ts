import type { PhaseContext } from '../../engine/phase.js';
import { baseOf } from '../../model/catalogs/certificates.js';
import { componentsFor } from '../../model/components/catalog.js';
import { signerPath } from '../../model/components/signer.js';
import { certificateBlocks } from '../../model/pki/bundle.js';
import { readAuthority } from '../../ports/files/pki.js';

/**
 * Gives each component that signs the one certificate of a bundle that belongs to the CA's key. A file from an earlier
 * bundle is kept up to date too, since a manifest may still name it. It follows the key, so no rollback takes it back.
 */
export async function ensureSigners({ config, host }: Pick<PhaseContext, 'config' | 'host'>): Promise<void> {
  for (const authority of componentsFor(config).flatMap(({ signsWith }) => signsWith ?? [])) {
    const [base, path] = [baseOf(authority, config.cluster), signerPath(authority, config.cluster)];
    const isBundle = certificateBlocks((await host.readText(`${base}.crt`)) ?? '').length > 1;
    const signer = isBundle || (await host.stat(path)) ? (await readAuthority(host, base))?.signer : undefined;
    if (signer) await host.ensureFile({ path, content: signer.certificate.toString(), mode: 0o644, secret: true });
  }
}
