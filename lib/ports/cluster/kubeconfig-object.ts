import type { RequestOptions } from 'node:https';
import type { KubeconfigEntry } from '../../model/kubeconfig/document.js';

/** What tkadm uses of the Kubernetes client's `KubeConfig`, so that one from any version of the client fits. */
export interface KubeconfigObject {
  getCurrentCluster(): {
    readonly server: string;
    readonly caData?: string;
    readonly caFile?: string;
    readonly tlsServerName?: string;
    readonly skipTLSVerify?: boolean;
    readonly proxyUrl?: string;
  } | null;
  applyToHTTPSOptions(options: RequestOptions): Promise<void>;
  getCurrentContext?(): string;
  getContextObject?(name: string): { readonly namespace?: string } | null;
}

const PLAIN_FIELDS = ['client-certificate-data', 'client-key-data', 'token'];

/**
 * The object for an entry that has only a certificate or a token, as a node's own files do. It spares them the
 * Kubernetes client, which is slow to load. Any other entry gives nothing.
 */
export function plainKubeconfig({ cluster, user }: KubeconfigEntry, namespace?: string): KubeconfigObject | undefined {
  const isPlain = Object.entries(user).every(
    ([field, value]) => value === undefined || (PLAIN_FIELDS.includes(field) && typeof value === 'string'),
  );
  if (!isPlain || !cluster.server.startsWith('https://') || cluster['proxy-url']) return undefined;
  const caData = cluster['certificate-authority-data'];
  const decoded = (data?: string): Buffer | undefined => (data ? Buffer.from(data, 'base64') : undefined);
  return {
    getCurrentCluster: () => ({
      server: cluster.server.replace(/\/$/, ''),
      caData,
      tlsServerName: cluster['tls-server-name'],
      skipTLSVerify: cluster['insecure-skip-tls-verify'] === true,
    }),
    getContextObject: () => ({ namespace }),
    async applyToHTTPSOptions(options): Promise<void> {
      options.ca = decoded(caData);
      options.cert = decoded(user['client-certificate-data']);
      options.key = decoded(user['client-key-data']);
      if (user.token) Object.assign(options.headers ?? {}, { Authorization: `Bearer ${user.token}` });
    },
  };
}
