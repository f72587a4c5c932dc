import { posix } from 'node:path';
import type { V1EnvVar } from '@kubernetes/client-node';
import type { Surroundings } from '../../model/components/surroundings.js';
import { CA_FOLDERS, proxyVariables } from '../../model/components/surroundings.js';
import type { ResolvedCluster } from '../../model/config/resolved.js';
import { certificateBlocks } from '../../model/pki/bundle.js';
import type { HostPort } from '../host/port.js';
/** @param remembered proxy variables from an earlier run, used in place of the host's present ones */
export async function gatherSurroundings(
  host: HostPort,
  { certificatesDir }: Pick<ResolvedCluster, 'certificatesDir'>,
  remembered?: readonly V1EnvVar[],
): Promise<Surroundings> {
  const exists = async (path: string): Promise<boolean> => (await host.stat(path)) !== undefined;
  const [hasCertificate, hasKey, ...hasFolder] = await Promise.all(
    [posix.join(certificatesDir, 'ca.crt'), posix.join(certificatesDir, 'ca.key'), ...CA_FOLDERS].map(exists),
  );
  const ca = hasKey ? await host.readText(posix.join(certificatesDir, 'ca.crt')) : undefined;
  return {
    caFolders: CA_FOLDERS.filter((_, index) => hasFolder[index]),
    proxyVariables: remembered ?? proxyVariables((await host.facts()).env),
    hasExternalCa: hasCertificate === true && !hasKey,
    hasCaBundle: certificateBlocks(ca ?? '').length > 1,
  };
}
