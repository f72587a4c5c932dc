import { TkadmError } from '../../lib/base/errors/error.js';
import type { PhaseContext } from '../../lib/engine/phase.js';
import { baseOf, SERVICE_ACCOUNT } from '../../lib/model/catalogs/certificates.js';
import { encodePublicKey } from '../../lib/model/pki/keys.js';
import { makesSharedKeys, missingSharedFiles } from '../../lib/node/credentials/authority.js';
import { ensureKey } from '../../lib/ports/files/pki.js';

/** Makes `sa.key` and `sa.pub`. A joining node never makes the key. */
export async function ensureServiceAccountKey({ config, host, keys }: PhaseContext): Promise<void> {
  const base = baseOf(SERVICE_ACCOUNT, config.cluster);
  if (!(await host.stat(`${base}.key`))) {
    if (!makesSharedKeys(config)) throw missingSharedFiles([`${base}.key`]);
    if (await host.stat(`${base}.pub`)) {
      throw new TkadmError({
        code: 'missing-key',
        message: `${base}.pub is there, but its key ${base}.key is not`,
        hint: `Put the key back. Or move ${base}.pub away to get a new pair, which voids all service account tokens.`,
      });
    }
  }
  const content = encodePublicKey(await ensureKey(host, base, keys));
  // It is kept, since during a rotation it holds several keys.
  await host.ensureFile({ path: `${base}.pub`, content, mode: 0o600, policy: 'create', secret: true });
}
