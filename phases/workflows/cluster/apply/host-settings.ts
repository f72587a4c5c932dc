// From the one file to the config that each workflow gets on each host.

import type { Config, InitConfiguration, InventoryHost } from '../../../../lib/model/config/config.js';
import { withItems } from '../../../../lib/model/config/overlay.js';
import { type WrittenPatch, writtenPatch } from '../../../../lib/model/documents/patches.js';
import { readPatchFolder } from '../../../../lib/ports/files/patches.js';
import type { Fleet } from '../fleet.js';
import type { Member } from '../member.js';

/** What the file says of one host: the document for its role, with its own entry on top. */
export interface HostSettings {
  readonly node: Pick<InitConfiguration, 'nodeRegistration' | 'localAPIEndpoint' | 'timeouts'>;
  readonly patches: readonly WrittenPatch[];
}

/** Reads the folders of patches, which are on this machine. */
export async function readHostSettings(
  { file, members, local }: Fleet,
  version: string,
): Promise<(member: Member) => HostSettings> {
  const folders = new Map<string, WrittenPatch[]>();
  async function read(patches: InventoryHost['patches']): Promise<readonly WrittenPatch[]> {
    if (typeof patches !== 'string') return patches ?? [];
    if (!folders.has(patches))
      folders.set(
        patches,
        (await readPatchFolder(local.host, file.locate(patches), version, local.report)).map(writtenPatch),
      );
    return folders.get(patches) ?? [];
  }
  const settings = new Map<string, HostSettings>();
  for (const { name, listed } of members) {
    const shared = listed.role === 'control-plane' ? file.config.init : file.config.join;
    const patches = [
      ...(await read(shared?.patches?.directory)),
      ...(file.config.tkadm?.patches ?? []),
      ...(await read(listed.patches)),
    ];
    const { nodeRegistration = {}, timeouts } = shared ?? {};
    const kubeletExtraArgs = withItems(nodeRegistration.kubeletExtraArgs ?? [], listed.kubeletExtraArgs ?? []);
    const taints = listed.taints ?? nodeRegistration.taints;
    const localAPIEndpoint =
      listed.role === 'control-plane'
        ? { ...file.config.init?.localAPIEndpoint, advertiseAddress: listed.address }
        : undefined;
    settings.set(name, {
      node: { nodeRegistration: { ...nodeRegistration, name, kubeletExtraArgs, taints }, localAPIEndpoint, timeouts },
      patches,
    });
  }
  return ({ name }) => settings.get(name) as HostSettings;
}

/** The settings with the kubelet flag that gives the Node this address, unless they choose one themselves. */
export function withNodeIp(settings: HostSettings, address: string | undefined): HostSettings {
  const { nodeRegistration = {} } = settings.node;
  const { kubeletExtraArgs: flags = [] } = nodeRegistration;
  if (address === undefined || flags.some(({ name }) => name === 'node-ip')) return settings;
  const kubeletExtraArgs = [...flags, { name: 'node-ip', value: address }];
  return { ...settings, node: { ...settings.node, nodeRegistration: { ...nodeRegistration, kubeletExtraArgs } } };
}

/** The file's documents about the whole cluster, with their positions, and this host's patches. */
export function sharedDocuments(
  { cluster, kubelet, kubeProxy, tkadm, source }: Config,
  patches: readonly WrittenPatch[] | undefined,
): Config {
  const positions = Object.entries(source?.positions ?? {}).filter(([path]) =>
    /^(cluster|kubelet|kubeProxy)\b|^tkadm\.(?!patches)/.test(path),
  );
  return {
    ...{ cluster, kubelet, kubeProxy },
    tkadm: (tkadm || patches) && { ...tkadm, patches },
    // Its warnings have been given once.
    source: source && { ...source, positions: Object.fromEntries(positions), warnings: [] },
  };
}
