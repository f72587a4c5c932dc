import { codeOf, TkadmError } from '../../base/errors/error.js';
import type { Ports } from '../../engine/session.js';
import type { Discovery } from '../../model/config/resolved.js';
import type { KubeconfigEntry } from '../../model/kubeconfig/document.js';
import { discoverByFile, hasCredentials } from './file.js';
import { discoverByToken } from './token.js';

/** The cluster to join, and the credentials that the kubelet starts with. */
export async function discover(context: Ports, discovery: Discovery, timeout: number): Promise<KubeconfigEntry> {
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
    hint: 'Add the config field `discovery.tlsBootstrapToken`, or use a file with a user in it.',
  });
}

/** A token's signature stays in `cluster-info` for a while after the token has expired, so expiry shows only on first use. */
export function explainRefusedToken(cause: unknown, { user }: KubeconfigEntry): unknown {
  if (codeOf(cause) !== 'unauthorized' || !user.token) return cause;
  return new TkadmError({
    code: 'unknown-token',
    message: 'The cluster does not accept the token: it has expired, was deleted, or is not for authentication',
    hint: 'Get a new command from `tkadm token create --print-join-command` on a control plane.',
    cause,
  });
}
