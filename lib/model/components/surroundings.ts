import type { V1EnvVar } from '@kubernetes/client-node';
import type { Environment } from '../../base/addresses/proxy.js';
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
  /** Whether `ca.crt` holds several certificates, so that the controller manager signs with `ca-signer.crt`. */
  readonly hasCaBundle?: boolean;
}

/** The variables that pods inherit: each whose name ends in `_proxy`, in any case. */
export function proxyVariables(env: Environment): V1EnvVar[] {
  const variables = Object.entries(env).map(([name, value]) => ({ name, value }));
  return sortedByName(variables.filter(({ name, value }) => value && /_proxy$/i.test(name)));
}

export const NO_SURROUNDINGS: Surroundings = { caFolders: [], proxyVariables: [], hasExternalCa: false };
