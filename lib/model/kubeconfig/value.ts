import { dumpYaml } from '../../base/yaml/dump.js';
import { parseBundle } from '../pki/bundle.js';
import { parseKey } from '../pki/keys.js';
import type { CertificatePair } from '../pki/values.js';
import { presenting, trusting } from './client.js';
import { documentOf } from './document.js';

/** What {@link createKubeconfig} takes. */
export interface CreateKubeconfigOptions {
  /** The API server's URL. */
  readonly server: string;
  /** In PEM. It may be a bundle. */
  readonly caCertificate: string;
  /** Only a label. The credentials say who the user is. */
  readonly userName: string;
  readonly credentials: CertificatePair | { readonly token: string };
  /** `kubernetes` by default. */
  readonly clusterName?: string;
}

/** The text of a kubeconfig that holds all it needs. */
export function createKubeconfig(options: CreateKubeconfigOptions): string {
  const { server, caCertificate, userName, credentials, clusterName = 'kubernetes' } = options;
  const user =
    'token' in credentials
      ? { token: credentials.token }
      : presenting(parseKey(credentials.key, 'the key'), parseBundle(credentials.certificate, 'the certificate')[0]);
  const cluster = { server, ...trusting(parseBundle(caCertificate, 'the CA certificate')) };
  return dumpYaml(documentOf({ clusterName, cluster, userName, user }));
}
