import type { V1ConfigMap } from '@kubernetes/client-node';
import { isLoopback } from '../../base/addresses/address.js';
import { TkadmError } from '../../base/errors/error.js';
import { type Session, type SessionOptions, withSession } from '../../engine/session.js';
import { CLUSTER_INFO } from '../../model/bootstrap/cluster-info.js';
import { type JoinCommandOptions, joinCommand, joinConfig } from '../../model/bootstrap/join-command.js';
import { type BootstrapToken, issueToken, parseToken, tokenRef, tokenSecret } from '../../model/bootstrap/token.js';
import type { Config, InitConfiguration } from '../../model/config/config.js';
import { completeToken } from '../../model/config/node-defaults.js';
import { validateConfig } from '../../model/documents/validate.js';
import { kubeconfigPath } from '../../model/paths.js';
import { caPins } from '../../model/pki/pins.js';
import { publishedEntry } from '../../node/stored/cluster-info.js';
import { readTokens, signClusterInfo } from '../../node/stored/tokens.js';
import { loadKubeConfig } from '../../ports/cluster/credentials.js';

/** An entry of `bootstrapTokens` in a config. */
export type GivenToken = NonNullable<InitConfiguration['bootstrapTokens']>[number];

/** A token as in `bootstrapTokens` of a config. By default it is random, lasts 24 hours, and lets nodes join. */
export interface CreateTokenOptions extends SessionOptions, GivenToken {
  /** Makes `joinCommand` and `joinConfig` those of a control plane, with this key to the uploaded certificates. */
  readonly certificateKey?: string;
}

/** A new token, and how to join with it. */
export interface CreatedToken extends BootstrapToken {
  /** One line for a shell. Absent when neither the kubeconfig nor the cluster has a CA to pin. */
  readonly joinCommand?: string;
  /** The `config` with which `run(join)` does the same. */
  readonly joinConfig?: Config;
}

/**
 * Creates a bootstrap token and signs `cluster-info` with it, so that a node can join at once.
 * @throws `token-exists` when the cluster has a token with its ID
 */
export function createToken(options: CreateTokenOptions = {}): Promise<CreatedToken> {
  const { token, description, ttl, expires, usages, groups, certificateKey } = options;
  const given = { token, description, ttl, expires, usages, groups };
  return withSession(options, async (session) => {
    const { cluster, gate } = session;
    validateConfig({ init: { bootstrapTokens: [given], certificateKey } });
    const issued = issueToken(completeToken(given), gate.clock.now());
    const { id } = parseToken(issued.token);
    const way = await wayToJoin(session, options, issued.token);
    if (await cluster.get(tokenRef(id))) {
      const hint = `Choose another, or first run \`tkadm token delete ${id}\`.`;
      throw new TkadmError({
        code: 'token-exists',
        message: `The cluster already has a token with the ID ${id}`,
        hint,
      });
    }
    await cluster.ensure(tokenSecret(issued), { policy: 'create' });
    await asFarAsAllowed(() => signClusterInfo(cluster, [issued]));
    return { ...issued, joinCommand: way && joinCommand(way), joinConfig: way && joinConfig(way) };
  });
}

async function wayToJoin(
  session: Session,
  options: CreateTokenOptions,
  token: string,
): Promise<JoinCommandOptions | undefined> {
  const { kubeconfig = kubeconfigPath('admin'), certificateKey } = options;
  const { server: own = '', caData } =
    (await loadKubeConfig(kubeconfig, session.host.inputs)).getCurrentCluster() ?? {};
  const name = URL.canParse(own) ? new URL(own).hostname.replace(/^\[|\]$/g, '') : '';
  // No node could join through the tunnel that a workstation uses.
  const isForNodes = caData && name !== 'localhost' && !isLoopback(name);
  const published = isForNodes ? undefined : await asFarAsAllowed(() => publishedEntry(session));
  const [server, ca] = [published?.server ?? own, published?.['certificate-authority-data'] ?? caData];
  if (!server || !ca) return undefined;
  const caCertHashes = caPins(Buffer.from(ca, 'base64').toString());
  return { server, token, caCertHashes, controlPlane: certificateKey ? { certificateKey } : undefined };
}

/** The controller manager keeps the signatures too, only later. So rights to Secrets alone are enough for tokens. */
async function asFarAsAllowed<T>(useClusterInfo: () => Promise<T>): Promise<T | undefined> {
  try {
    return await useClusterInfo();
  } catch (error) {
    if (!(error instanceof TkadmError && ['forbidden', 'not-found'].includes(error.code))) throw error;
    return undefined;
  }
}

/** The cluster's bootstrap tokens, with their secrets. Expired ones are listed until the cluster removes them. */
export function listTokens(options: SessionOptions = {}): Promise<BootstrapToken[]> {
  return withSession(options, ({ cluster }) => readTokens(cluster));
}

/** Which token to delete. */
export interface DeleteTokenOptions extends SessionOptions {
  /** The whole token, or its ID. */
  readonly token: string;
}

/**
 * Deletes a bootstrap token and its signature, and returns its ID.
 * @throws `token-not-found` when the cluster has no such token
 */
export function deleteToken(options: DeleteTokenOptions): Promise<{ readonly id: string }> {
  return withSession(options, async ({ cluster }) => {
    const id = /^[a-z0-9]{6}$/.test(options.token) ? options.token : parseToken(options.token).id;
    if (!(await cluster.remove(tokenRef(id)))) {
      const hint = '`tkadm token list` shows those it has.';
      throw new TkadmError({ code: 'token-not-found', message: `The cluster has no token with the ID ${id}`, hint });
    }
    const withoutSignature = { data: { [`jws-kubeconfig-${id}`]: null } };
    await asFarAsAllowed(() => cluster.update<V1ConfigMap>(CLUSTER_INFO, () => withoutSignature));
    return { id };
  });
}
