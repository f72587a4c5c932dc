import type { ResolvedNode } from '../../lib/config/resolved.js';
import { currentEntry, embedFiles, type KubeconfigEntry, readKubeconfig } from '../../lib/kubeconfig/document.js';
import { alreadySetUp } from '../../lib/node/history.js';
import { kubeconfigPath } from '../../lib/node/paths.js';
import type { NodeState } from '../../lib/node/state.js';
import { registeredName } from '../../lib/node/stored-config.js';
import { matchesPins } from '../../lib/pki/pins.js';
import type { PrepareContext } from '../../lib/workflow/workflow.js';

/**
 * The credentials that an earlier join won for this node, if it got that far. It fails if the command is for another
 * cluster or another name: those credentials are never replaced to make a run succeed.
 */
export async function ownEntry(
  { host }: PrepareContext,
  node: ResolvedNode,
  earlier: NodeState | undefined,
): Promise<KubeconfigEntry | undefined> {
  if (!earlier) return undefined;
  const kubelet = await readEntry(kubeconfigPath('kubelet'));
  if (!kubelet || !(await hasCertificate(kubelet))) return undefined;
  // A control plane's kubelet talks to its own API server, which may not be up yet.
  const admin = node.role === 'control-plane' ? await readEntry(kubeconfigPath('admin')) : undefined;
  const entry = await embedFiles(admin ?? kubelet, host, kubeconfigPath('kubelet'));

  const pins = node.join?.discovery.bootstrapToken?.caCertHashes ?? [];
  const ca = Buffer.from(entry.cluster['certificate-authority-data'] ?? '', 'base64').toString();
  const isSame = pins.length > 0 ? matchesPins(ca, pins) : earlier.discovery === discoverySource(node);
  if (!isSame) throw alreadySetUp(`this node is a member of another cluster, the one at ${entry.cluster.server}`);
  const name = await registeredName(host);
  if (name !== node.name) throw alreadySetUp(`this node has joined under the name ${name}`);
  return entry;

  async function readEntry(path: string): Promise<KubeconfigEntry | undefined> {
    const document = await readKubeconfig(host, path);
    return document && currentEntry(document, path);
  }

  /** The kubelet writes its kubeconfig before the certificate that it names. */
  async function hasCertificate({ user }: KubeconfigEntry): Promise<boolean> {
    return user['client-certificate'] === undefined || (await host.stat(user['client-certificate'])) !== undefined;
  }
}

/** Where the command looks for the cluster, without anything secret. */
export function discoverySource({ join }: ResolvedNode): string | undefined {
  return (
    join?.discovery.bootstrapToken?.apiServerEndpoint ??
    join?.discovery.file?.kubeConfigPath.replace(/\/\/[^/]*@|\?.*/g, '')
  );
}
