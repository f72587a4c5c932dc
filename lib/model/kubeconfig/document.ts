import { messageOf, TkadmError } from '../../base/errors/error.js';
import { parseYaml } from '../../base/yaml/parse.js';
import { isRecord } from '../../base/yaml/value.js';

/** A kubeconfig's server, and how to trust it. */
export interface KubeconfigCluster {
  readonly server: string;
  readonly 'certificate-authority'?: string;
  readonly 'certificate-authority-data'?: string;
  readonly 'insecure-skip-tls-verify'?: boolean;
  readonly 'tls-server-name'?: string;
  readonly 'proxy-url'?: string;
}

/** A kubeconfig's credentials. */
export interface KubeconfigUser {
  readonly 'client-certificate'?: string;
  readonly 'client-certificate-data'?: string;
  readonly 'client-key'?: string;
  readonly 'client-key-data'?: string;
  readonly token?: string;
  readonly tokenFile?: string;
  readonly username?: string;
  readonly password?: string;
  readonly exec?: unknown;
  readonly 'auth-provider'?: unknown;
}

/** A kubeconfig file, with the field names it has on disk. Fields that are not listed are kept. */
export interface KubeconfigDocument {
  readonly apiVersion?: string;
  readonly kind?: string;
  readonly clusters?: readonly { readonly name: string; readonly cluster: KubeconfigCluster }[] | null;
  readonly users?: readonly { readonly name: string; readonly user?: KubeconfigUser }[] | null;
  readonly contexts?:
    | readonly { readonly name: string; readonly context: { readonly cluster: string; readonly user?: string } }[]
    | null;
  readonly 'current-context'?: string;
}

/** The cluster and the user that a kubeconfig points at. */
export interface KubeconfigEntry {
  readonly clusterName: string;
  readonly cluster: KubeconfigCluster;
  readonly userName: string;
  readonly user: KubeconfigUser;
}

/** Reads a kubeconfig's text. `source` names it in errors. */
export function parseKubeconfig(text: string, source: string): KubeconfigDocument {
  let document: unknown;
  try {
    document = parseYaml(text, source);
  } catch (cause) {
    const [problem] = cause instanceof TkadmError ? cause.problems : [];
    throw invalidKubeconfig(
      source,
      `is not YAML: ${problem ? `${problem.location}: ${problem.message}` : messageOf(cause)}`,
    );
  }
  if (document === undefined || document === null) throw invalidKubeconfig(source, 'is empty');
  if (!isRecord(document)) throw invalidKubeconfig(source, 'is not a kubeconfig');
  for (const [list, field] of [
    ['clusters', 'cluster'],
    ['contexts', 'context'],
    ['users', 'user'],
  ] as const) {
    const entries = document[list] ?? [];
    const isEntry = (entry: unknown): boolean =>
      isRecord(entry) && isRecord(entry[field] ?? (list === 'users' ? {} : null));
    if (!Array.isArray(entries) || !entries.every(isEntry))
      throw invalidKubeconfig(source, `has a malformed list of ${list}`);
  }
  return document;
}

/** The current context's cluster and user. A lone cluster, as in `cluster-info`, needs no context. */
export function currentEntry(document: KubeconfigDocument, source: string): KubeconfigEntry {
  const current = document['current-context'] ?? '';
  const context = document.contexts?.find(({ name }) => name === current)?.context;
  const isLone = current === '' && document.clusters?.length === 1 && !document.users?.length;
  if (!context && !isLone) {
    throw invalidKubeconfig(source, current ? `has no context named "${current}"` : 'has no current context');
  }
  const named = document.clusters?.find(({ name }) => !context || name === context.cluster);
  if (!named) throw invalidKubeconfig(source, `has no cluster named "${context?.cluster}"`);
  if (
    typeof named.cluster.server !== 'string' ||
    !/^https?:\/\//.test(named.cluster.server) ||
    !URL.canParse(named.cluster.server)
  ) {
    throw invalidKubeconfig(source, 'has no server URL such as https://HOST:6443');
  }
  const user = document.users?.find(({ name }) => name === context?.user)?.user ?? {};
  checkFields({ ...named.cluster, ...user }, source);
  return { clusterName: named.name ?? '', cluster: named.cluster, userName: context?.user ?? '', user };
}

const TEXT_FIELDS = [
  'certificate-authority',
  'certificate-authority-data',
  'client-certificate',
  'client-certificate-data',
  'client-key',
  'client-key-data',
  'proxy-url',
  'tls-server-name',
  'token',
  'tokenFile',
] as const;

/** A wrong value would otherwise pass for a server that cannot be reached, and be retried. */
function checkFields(fields: KubeconfigCluster & KubeconfigUser, source: string): void {
  const wrong = TEXT_FIELDS.find((field) => typeof (fields[field] ?? '') !== 'string');
  if (wrong) throw invalidKubeconfig(source, `has a ${wrong} that is not a string`);
  const { token, 'proxy-url': proxy } = fields;
  if (/[^ -~]/.test(token?.trim() ?? '')) throw invalidKubeconfig(source, 'has a token that is not one line of ASCII');
  if (proxy && !(proxy.includes('://') && URL.canParse(proxy)))
    throw invalidKubeconfig(source, 'has a proxy-url that is not a URL such as http://HOST:3128');
}

/** A kubeconfig that holds just this entry. */
export function documentOf({ clusterName, cluster, userName, user }: KubeconfigEntry): KubeconfigDocument {
  const context = `${userName}@${clusterName}`;
  return {
    apiVersion: 'v1',
    kind: 'Config',
    clusters: [{ name: clusterName, cluster }],
    users: [{ name: userName, user }],
    contexts: [{ name: context, context: { cluster: clusterName, user: userName } }],
    'current-context': context,
  };
}

export function invalidKubeconfig(source: string, problem: string, hint?: string): TkadmError {
  return new TkadmError({
    code: 'invalid-kubeconfig',
    message: `The kubeconfig ${source} ${problem}`,
    hint:
      hint ??
      'Mend the file or put a good copy in its place. One that `tkadm init phase kubeconfig` writes can be moved away and made again.',
  });
}
