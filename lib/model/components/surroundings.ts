import { posix } from 'node:path';
import type { V1EnvVar } from '@kubernetes/client-node';
import type { Environment } from '../../base/addresses/proxy.js';
import type { HostPort } from '../../ports/host/port.js';
import type { ResolvedCluster } from '../config/resolved.js';
import { sortedByName } from './overrides.js';

/** Where distributions keep the certificates that /etc/ssl/certs links to. */
export const CA_FOLDERS: readonly string[] = [
  '/etc/ca-certificates',
  '/etc/pki/ca-trust',
  '/etc/pki/tls/certs',
  '/usr/local/share/ca-certificates',
  '/usr/share/ca-certificates',
];

/** All that the components' descriptions need to know of their host. */
export interface Surroundings {
  /** Those of the usual folders of CA certificates that exist. */
  readonly caFolders: readonly string[];
  readonly proxyVariables: readonly V1EnvVar[];
  /** Whether the cluster's CA is here without its key, so that the controller manager cannot sign. */
  readonly hasExternalCa: boolean;
}

/** The variables that pods inherit: each whose name ends in `_proxy`, in any case. */
export function proxyVariables(env: Environment): V1EnvVar[] {
  const variables = Object.entries(env).map(([name, value]) => ({ name, value }));
  return sortedByName(variables.filter(({ name, value }) => value && /_proxy$/i.test(name)));
}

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
  return {
    caFolders: CA_FOLDERS.filter((_, index) => hasFolder[index]),
    proxyVariables: remembered ?? proxyVariables((await host.facts()).env),
    hasExternalCa: hasCertificate === true && !hasKey,
  };
}
