// What a cluster says of itself, for phases that are aimed at it.

import type { V1EndpointSlice } from '@kubernetes/client-node';
import type { ComponentConfig } from '../../../componentconfigs/handler.js';
import { kubeProxyConfig } from '../../../componentconfigs/kube-proxy.js';
import { kubeletConfig } from '../../../componentconfigs/kubelet.js';
import { canonicalIp, trySplitHostPort } from '../../../lib/base/addresses/address.js';
import { together } from '../../../lib/base/effects/together.js';
import { type ErrorCode, TkadmError } from '../../../lib/base/errors/error.js';
import { isSupported } from '../../../lib/base/versions/table.js';
import type { RawDocument } from '../../../lib/base/yaml/value.js';
import type { PhaseContext } from '../../../lib/engine/phase.js';
import type { ResolvedConfig, ResolvedNode } from '../../../lib/model/config/resolved.js';
import { API_SERVERS } from '../../../lib/model/objects/refs.js';
import { withoutDefaults } from '../../../lib/node/desired/chosen.js';
import { publishedEntry } from '../../../lib/node/stored/cluster-info.js';

type Context = Pick<PhaseContext, 'cluster' | 'report'>;

const UNUSABLE: readonly ErrorCode[] = [
  'forbidden',
  'config-absent',
  'config-forbidden',
  'config-key-missing',
  'invalid-stored-config',
  'invalid-yaml',
  'invalid-kubeconfig',
];

/** Nothing in place of what is not there, may not be read, or makes no sense. */
function unlessUnusable<T>(reading: Promise<T>): Promise<T | undefined> {
  return reading.catch((error: unknown) => {
    if (error instanceof TkadmError && UNUSABLE.includes(error.code)) return undefined;
    throw error;
  });
}

/** Where nodes reach an API server. The kubeconfig's own address may be a tunnel's. */
export async function advertisedEndpoint(context: Context): Promise<ResolvedNode['localAPIEndpoint'] | undefined> {
  const [published, slice] = await together([
    unlessUnusable(publishedEntry(context)),
    unlessUnusable(context.cluster.get<V1EndpointSlice>(API_SERVERS)),
  ]);
  const listed = slice?.endpoints?.flatMap(({ addresses }) => addresses) ?? [];
  const { host = '', port = 443 } = trySplitHostPort(published?.server.replace(/^\w+:\/\/|\/.*/g, '') ?? '') ?? {};
  const [address, [first]] = [canonicalIp(host), listed];
  // An address that no API server lists is a load balancer's.
  if (address && (first === undefined || listed.includes(address)))
    return { advertiseAddress: address, bindPort: port };
  return first === undefined ? undefined : { advertiseAddress: first, bindPort: slice?.ports?.[0]?.port ?? port };
}

/** The API server's version without a vendor's suffix, if tkadm knows that release. */
export async function servedVersion({ cluster }: Context): Promise<string | undefined> {
  const { body } = await cluster.probe('/version');
  const version = /"gitVersion": *"(v\d+\.\d+\.\d+)/.exec(`${body}`)?.[1];
  return version && isSupported(version) ? version : undefined;
}

/** What was chosen in the stored configs of the kubelet and kube-proxy, beyond the defaults that this config gives them. */
export async function chosenComponentConfigs(
  context: Context,
  config: ResolvedConfig,
): Promise<{ kubelet?: RawDocument; kubeProxy?: RawDocument }> {
  const quiet = { ...context, report: { ...context.report, warn: () => {} } };
  async function chosen(handler: ComponentConfig): Promise<RawDocument | undefined> {
    const stored = await unlessUnusable(handler.read(quiet));
    const fields = stored?.status === 'found' ? withoutDefaults(stored.config, handler.resolve(config)) : {};
    return Object.keys(fields).length > 0 ? fields : undefined;
  }
  const [kubelet, kubeProxy] = await together([chosen(kubeletConfig), chosen(kubeProxyConfig)]);
  return { kubelet, kubeProxy };
}
