import type { Discovery } from '../config/resolved.js';
import { TkadmError } from '../errors/error.js';
import type { KubeconfigEntry } from '../kubeconfig/document.js';
import type { PrepareContext } from '../workflow/workflow.js';
import { discoverByFile, hasCredentials } from './file.js';
import { discoverByToken } from './token.js';

/** The cluster to join, and the credentials that the kubelet starts with. */
export async function discover(
  context: PrepareContext,
  discovery: Discovery,
  timeout: number,
): Promise<KubeconfigEntry> {
  const { bootstrapToken, file } = discovery;
  const token = discovery.tlsBootstrapToken ?? bootstrapToken?.token;
  const withToken = { clusterName: 'kubernetes', userName: 'tls-bootstrap-token-user', user: { token } };
  if (bootstrapToken) return { ...withToken, cluster: await discoverByToken(context, bootstrapToken, timeout) };
  const entry = await discoverByFile(context, file?.kubeConfigPath ?? '', timeout);
  if (token) return { ...withToken, cluster: entry.cluster };
  if (hasCredentials(entry)) return entry;
  throw new TkadmError({
    code: 'no-credentials',
    message: 'The discovery file has no credentials, and no token was given',
    hint: 'Add --tls-bootstrap-token, or use a file with a user in it.',
  });
}
