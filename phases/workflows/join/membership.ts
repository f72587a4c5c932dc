// Whether this host has joined already, and as what. Its credentials are never replaced to make it another node.

import type { PrepareContext } from '../../../lib/engine/workflow.js';
import type { ResolvedNode } from '../../../lib/model/config/resolved.js';
import { currentEntry, type KubeconfigEntry } from '../../../lib/model/kubeconfig/document.js';
import { kubeconfigPath } from '../../../lib/model/paths.js';
import { parseBundle } from '../../../lib/model/pki/bundle.js';
import { matchesPins } from '../../../lib/model/pki/pins.js';
import { chainOf, subjectOf } from '../../../lib/model/pki/verify.js';
import { alreadySetUp } from '../../../lib/node/history/earlier-run.js';
import { caOf } from '../../../lib/node/join/settings.js';
import { hasValidCertificate, registeredName } from '../../../lib/node/kubelet/certificate.js';
import type { ObservedNode } from '../../../lib/node/observe/observe.js';
import type { NodeState } from '../../../lib/node/store/state.js';
import { embedFiles, readKubeconfig } from '../../../lib/ports/files/kubeconfigs.js';
import type { HostPort } from '../../../lib/ports/host/port.js';

/**
 * The credentials that an earlier join won for this node, if they are still valid. With a record of that join, it fails
 * if the command is for another cluster or another name.
 */
export async function ownEntry(
  context: PrepareContext,
  node: ResolvedNode,
  observed: ObservedNode,
  earlier: NodeState | undefined,
): Promise<KubeconfigEntry | undefined> {
  const { host, isWhole } = context;
  if (!isWhole || !(await hasValidCertificate(context))) return undefined;
  // A control plane's kubelet talks to its own API server, which may not be up yet.
  const entry =
    (node.role === 'control-plane' && (await readEntry(host, 'admin'))) || (await readEntry(host, 'kubelet'));
  if (!entry) return undefined;
  const pins = node.join?.discovery.bootstrapToken?.caCertHashes ?? [];
  const isOwnFile = node.join?.discovery.file?.kubeConfigPath === kubeconfigPath('kubelet');
  const isProven = isOwnFile || (pins.length > 0 && caOf(entry) !== '' && matchesPins(caOf(entry), pins));
  if (!earlier) return isProven && isWorkerOf(observed, node, entry) ? entry : undefined;

  const isSame = isProven || (pins.length === 0 && earlier.discovery === discoverySource(node));
  if (!isSame) throw alreadySetUp(`this node is a member of another cluster, the one at ${entry.cluster.server}`);
  const name = await registeredName(host);
  if (name !== node.name) throw alreadySetUp(`this node has joined under the name ${name}`);
  return entry;
}

/**
 * Whether this host has finished joining the cluster that was found, as this node. A worker's certificate proves that
 * without a record: kubeadm may have joined it, or the certificate may be all that is left.
 */
export function hasJoined(
  node: ResolvedNode,
  observed: ObservedNode,
  earlier: NodeState | undefined,
  found: KubeconfigEntry,
): boolean {
  if (!earlier) return isWorkerOf(observed, node, found);
  if (earlier.status !== 'finished') return false;
  if (earlier.ca && !matchesPins(caOf(found), earlier.ca.pins))
    throw alreadySetUp(`this node is a member of another cluster than the one at ${found.cluster.server}`);
  return true;
}

/** An expired certificate counts too. */
function isWorkerOf({ role, kubelet }: ObservedNode, node: ResolvedNode, cluster: KubeconfigEntry): boolean {
  const certificate = node.role === 'worker' && role === 'worker' ? kubelet.certificate : undefined;
  if (!certificate || subjectOf(certificate).commonName !== `system:node:${node.name}`) return false;
  return chainOf([certificate], parseBundle(caOf(cluster), "the cluster's CA")) !== undefined;
}

export async function readEntry(host: HostPort, name: 'admin' | 'kubelet'): Promise<KubeconfigEntry | undefined> {
  const path = kubeconfigPath(name);
  const document = await readKubeconfig(host, path);
  return document && embedFiles(currentEntry(document, path), host, path);
}

/** Where the command looks for the cluster, without anything secret. */
export function discoverySource({ join }: ResolvedNode): string | undefined {
  return (
    join?.discovery.bootstrapToken?.apiServerEndpoint ??
    join?.discovery.file?.kubeConfigPath.replace(/\/\/[^/]*@|\?.*/g, '')
  );
}
