import type { RequestOptions } from 'node:https';
import { messageOf, TkadmError } from '../../base/errors/error.js';
import { valueAt } from '../../base/yaml/value.js';
import { currentEntry, documentOf, parseKubeconfig } from '../../model/kubeconfig/document.js';
import { embedFiles, readKubeconfig } from '../files/kubeconfigs.js';
import type { FileReader } from '../host/files.js';
import type { HttpRequest } from '../net/http.js';
import { withExecInfo } from './credential-plugin.js';
import { type KubeconfigObject, plainKubeconfig } from './kubeconfig-object.js';

/** A kubeconfig: its path, its text, or the Kubernetes client's object. */
export type KubeconfigSource = string | KubeconfigObject;

/** Where a server is and how to be let in, as the start of a request. */
export type Credentials = Pick<HttpRequest, 'url' | 'headers' | 'tls' | 'proxy'>;

export function isKubeconfigPath(source: KubeconfigSource): source is string {
  return typeof source === 'string' && !/\n|^\s*\{/.test(source);
}

export async function loadKubeConfig(source: KubeconfigSource, files: FileReader): Promise<KubeconfigObject> {
  if (typeof source !== 'string') return source;
  const isPath = isKubeconfigPath(source);
  const name = isPath ? source : 'text';
  const document = isPath ? await readKubeconfig(files, source) : parseKubeconfig(source, name);
  if (!document) {
    throw new TkadmError({
      code: 'missing-kubeconfig',
      message: `There is no kubeconfig at ${name}`,
      hint: 'On a control plane, `tkadm init phase kubeconfig all` writes them. Elsewhere, give one with the option `kubeconfig`.',
    });
  }
  const entry = await embedFiles(currentEntry(document, name), files, name);
  const current = document.contexts?.find((context) => context.name === document['current-context']);
  const namespace = valueAt(current, ['context', 'namespace']);
  const plain = plainKubeconfig(entry, typeof namespace === 'string' ? namespace : undefined);
  if (plain) return plain;
  const { KubeConfig } = await import('./kube-config.js');
  const kubeConfig = new KubeConfig();
  // The client refuses the empty names that cluster-info has.
  const lone = documentOf({ ...entry, user: withExecInfo(entry), clusterName: 'cluster', userName: 'user' });
  const contexts = lone.contexts?.map((one) => ({ ...one, context: { ...one.context, namespace } }));
  kubeConfig.loadFromString(JSON.stringify({ ...lone, contexts }));
  return kubeConfig;
}

/** The namespace of an object that names none, as kubectl chooses it. */
export function namespaceOf(kubeConfig: KubeconfigObject): string {
  return kubeConfig.getContextObject?.(kubeConfig.getCurrentContext?.() ?? '')?.namespace || 'default';
}

/** Asked for each request, since a credential plugin's token may have run out. */
export async function credentialsOf(kubeConfig: KubeconfigObject, server: string | undefined): Promise<Credentials> {
  const cluster = kubeConfig.getCurrentCluster();
  if (!cluster) {
    const hint = 'Choose one with setCurrentContext().';
    throw new TkadmError({ code: 'invalid-kubeconfig', message: 'The KubeConfig has no current cluster', hint });
  }
  const headers: Record<string, string> = {};
  const options: RequestOptions = { headers };
  try {
    await kubeConfig.applyToHTTPSOptions(options);
  } catch (cause) {
    const message = `Cannot get credentials for ${cluster.server} from the kubeconfig: ${messageOf(cause)}`;
    throw new TkadmError({ code: 'invalid-kubeconfig', message, hint: 'Check it with `kubectl version`.', cause });
  }
  if (options.auth) headers.authorization = `Basic ${Buffer.from(options.auth).toString('base64')}`;
  return {
    url: server ?? cluster.server,
    headers,
    proxy: cluster.proxyUrl,
    tls: {
      ca: options.ca?.toString(),
      cert: options.cert?.toString(),
      key: options.key?.toString(),
      serverName: cluster.tlsServerName,
      insecure: cluster.skipTLSVerify,
    },
  };
}
