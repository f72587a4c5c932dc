import { codeOf, TkadmError } from '../../base/errors/error.js';
import { NotYet } from '../../base/time/retry.js';
import { dumpYaml } from '../../base/yaml/dump.js';
import { decodeText } from '../../base/yaml/text.js';
import type { Ports } from '../../engine/session.js';
import { CLUSTER_INFO } from '../../model/bootstrap/cluster-info.js';
import {
  currentEntry,
  documentOf,
  invalidKubeconfig,
  type KubeconfigEntry,
  parseKubeconfig,
} from '../../model/kubeconfig/document.js';
import { readEntry } from '../../ports/cluster/config-map.js';
import { connectionFailure } from '../../ports/cluster/failures.js';
import { embedFiles } from '../../ports/files/kubeconfigs.js';
import { download } from '../../ports/host/download.js';

/** Takes the cluster's address and CA, and any credentials, from a kubeconfig at a path or an https URL. */
export async function discoverByFile(context: Ports, location: string, timeout: number): Promise<KubeconfigEntry> {
  const { host, cluster, report } = context;
  const isUrl = /^https:\/\//i.test(location);
  // A URL's login and query may be secrets.
  const source = isUrl ? new URL(location).origin + new URL(location).pathname : location;
  const bytes = isUrl ? await fetchFile(context, location, source, timeout) : await host.inputs.readFile(location);
  if (!bytes)
    throw new TkadmError({
      code: 'missing-kubeconfig',
      message: `There is no discovery file at ${source}`,
      hint: 'Check the path.',
    });
  const entry = await embedFiles(currentEntry(parseKubeconfig(decodeText(bytes), source), source), host.inputs, source);
  requireVerification(entry, source);

  // The file may be old, so the cluster is asked for its current address and CA, verified with the file's CA.
  const trusted = cluster.using({ kubeconfig: dumpYaml(documentOf(entry)), timeout });
  const info = await readEntry(trusted, CLUSTER_INFO, 'kubeconfig').catch((error: unknown) => {
    if (codeOf(error) === 'unauthorized' && !hasCredentials(entry)) return { status: 'forbidden' } as const;
    throw error;
  });
  if (info.status !== 'found') {
    report.info(`cluster-info is ${info.status}, so the cluster is taken as ${source} has it`);
    return entry;
  }
  const { server, 'certificate-authority-data': ca } = currentEntry(
    parseKubeconfig(info.text, 'in cluster-info'),
    'in cluster-info',
  ).cluster;
  return {
    ...entry,
    cluster: {
      ...entry.cluster,
      server,
      'certificate-authority-data': ca ?? entry.cluster['certificate-authority-data'],
    },
  };
}

/** Over an unverified connection, anyone in between would get the credentials and choose the node's CA. */
function requireVerification({ cluster }: KubeconfigEntry, source: string): void {
  const hint =
    "Give it the cluster's https URL and CA, as in the cluster-info ConfigMap, and no insecure-skip-tls-verify.";
  if (!cluster['certificate-authority-data'])
    throw invalidKubeconfig(source, 'has no CA certificate to trust the cluster by', hint);
  if (cluster['insecure-skip-tls-verify'] || !cluster.server.startsWith('https://'))
    throw invalidKubeconfig(source, 'would have the cluster trusted without checking its certificate', hint);
}

export function hasCredentials({ user }: KubeconfigEntry): boolean {
  return Boolean(user.token || user['client-certificate-data'] || user.exec || user['auth-provider'] || user.username);
}

function fetchFile({ host, retry }: Ports, url: string, source: string, timeout: number): Promise<Buffer> {
  return retry({ what: `the discovery file ${source}`, timeout }, async (signal) => {
    const { status, body } = await download(host, url, signal).catch((error: unknown) => {
      throw connectionFailure(error, new URL(url).origin);
    });
    if (status === 200) return body;
    if (status >= 500 || status === 429) throw new NotYet(`the server answered ${status}`);
    throw new TkadmError({
      code: 'missing-kubeconfig',
      message: `${source} answered ${status}`,
      hint: "Check the discovery file's URL.",
    });
  });
}
