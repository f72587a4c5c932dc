// A node that has joined has credentials of its own, so running join again needs no token.

import type { PrepareContext } from '../../../lib/engine/workflow.js';
import type { Config } from '../../../lib/model/config/config.js';
import { kubeconfigPath } from '../../../lib/model/paths.js';
import { matchesPins } from '../../../lib/model/pki/pins.js';
import { alreadySetUp } from '../../../lib/node/history/earlier-run.js';
import { caOf } from '../../../lib/node/join/settings.js';
import { hasValidCertificate } from '../../../lib/node/kubelet/certificate.js';
import type { ObservedNode } from '../../../lib/node/observe/observe.js';
import type { NodeState } from '../../../lib/node/store/state.js';
import { readEntry } from './membership.js';

/**
 * For a config with neither a token nor a file, on a node whose certificate is valid: the config with kubelet.conf as its
 * discovery, and with the role that the node has. An address or a pin that is given must be this cluster's.
 */
export async function withOwnCredentials(
  context: PrepareContext,
  given: Config,
  observed: ObservedNode,
  earlier: NodeState | undefined,
): Promise<Config | undefined> {
  const { bootstrapToken: { token, apiServerEndpoint, caCertHashes = [] } = {}, file } = given.join?.discovery ?? {};
  if (!context.isWhole || token || file?.kubeConfigPath || !(earlier || observed.role === 'worker')) return undefined;
  const entry = (await hasValidCertificate(context)) && (await readEntry(context.host, 'kubelet'));
  if (!entry) return undefined;

  const { server } = entry.cluster;
  const isSame =
    caCertHashes.length > 0
      ? matchesPins(caOf(entry), caCertHashes)
      : [undefined, earlier?.discovery, new URL(server).host].includes(apiServerEndpoint);
  if (!isSame) throw alreadySetUp(`this node is a member of another cluster, the one at ${server}`);
  const discovery = { file: { kubeConfigPath: kubeconfigPath('kubelet') } };
  const controlPlane = given.source?.positions.join ? given.join?.controlPlane : asRecorded(given, earlier);
  return { ...given, join: { ...given.join, discovery, controlPlane } };
}

function asRecorded({ join }: Config, earlier: NodeState | undefined): NonNullable<Config['join']>['controlPlane'] {
  const recorded = <T>(path: string): T | undefined => JSON.parse(earlier?.settings[path] ?? 'null') ?? undefined;
  if (recorded('role') !== 'control-plane') return join?.controlPlane;
  const {
    advertiseAddress = recorded<string>('localAPIEndpoint.advertiseAddress'),
    bindPort = recorded<number>('localAPIEndpoint.bindPort'),
  } = join?.controlPlane?.localAPIEndpoint ?? {};
  return { ...join?.controlPlane, localAPIEndpoint: { advertiseAddress, bindPort } };
}
