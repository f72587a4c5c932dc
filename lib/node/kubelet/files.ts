import { isDeepStrictEqual } from 'node:util';
import { codeOf } from '../../base/errors/error.js';
import { dumpGoYaml } from '../../base/yaml/dump.js';
import { parseYaml } from '../../base/yaml/parse.js';
import type { RawDocument } from '../../base/yaml/value.js';
import { isRecord } from '../../base/yaml/value.js';
import { featureGate } from '../../model/config/derived.js';
import type { ResolvedConfig } from '../../model/config/resolved.js';
import { applyPatches } from '../../model/patches/apply.js';
import type { Patch } from '../../model/patches/patch.js';
import { KUBELET_CONFIG, KUBELET_FLAGS, KUBELET_INSTANCE_CONFIG } from '../../model/paths.js';
import { withZeroValues } from '../../model/schema/component-types.js';
import { readPatches } from '../../ports/files/patches.js';
import type { HostPort } from '../../ports/host/port.js';
import { flagsFile, kubeletFlags } from './flags.js';
import { installedKubeletVersion } from './version.js';

const RESOLVED_UPSTREAM = '/run/systemd/resolve/resolv.conf';

/** Writes the kubelet's flags and config: the cluster's shared `document`, with what is particular to this node. */
export async function ensureKubeletFiles(host: HostPort, config: ResolvedConfig, document: RawDocument): Promise<void> {
  const [patches, resolver] = await Promise.all([readPatches(host, config), resolverSettings(host)]);
  await writeKubeletFiles(host, config, renderKubeletConfig({ ...resolver, ...document }, patches));
}

/**
 * Writes the kubelet's flags, and this node's own config `document`.
 * @param version of the kubelet that is to read them, if not the installed one
 */
export async function writeKubeletFiles(
  host: HostPort,
  config: ResolvedConfig,
  document: RawDocument,
  version?: string,
): Promise<void> {
  const [{ hostname }, installed, present] = await Promise.all([
    host.facts(),
    version ?? installedKubeletVersion(host),
    version && host.readText(KUBELET_FLAGS),
  ]);
  const flags = kubeletFlags(config, { hostname, kubeletVersion: installed ?? config.cluster.kubernetesVersion });
  const instance = featureGate(config.cluster, 'NodeLocalCRISocket')
    ? { containerRuntimeEndpoint: config.node.criSocket }
    : undefined;

  const write = (path: string, content: string): Promise<boolean> =>
    host.ensureFile({ path, content, mode: 0o644, directoryMode: 0o700 });
  // A second init or join keeps a file that has the same settings in another format. An upgrade rewrites it.
  const writeYaml = async (path: string, text: string): Promise<boolean> =>
    write(path, version === undefined ? await presentSpelling(host, path, text) : text);
  await write(KUBELET_FLAGS, flagsFile(flags, present));
  if (instance)
    await writeYaml(KUBELET_INSTANCE_CONFIG, `containerRuntimeEndpoint: ${JSON.stringify(config.node.criSocket)}\n`);
  await writeYaml(KUBELET_CONFIG, dumpGoYaml({ ...document, ...instance }));
}

/** The kubelets' shared config as a node runs it: with its patches. */
export function renderKubeletConfig(shared: RawDocument, patches: readonly Patch[]): RawDocument {
  return applyPatches('kubeletconfiguration', withZeroValues(shared), patches);
}

/** The file's own text if it has the settings of `wanted`, and otherwise `wanted`. */
async function presentSpelling(host: HostPort, path: string, wanted: string): Promise<string> {
  const settings = (text: string): RawDocument => withZeroValues(Object(parseYaml(text, path)));
  try {
    const present = (await host.readText(path)) ?? '';
    return isDeepStrictEqual(settings(present), settings(wanted)) ? present : wanted;
  } catch (error) {
    if (codeOf(error) === 'invalid-yaml' || codeOf(error) === 'unreadable-file') return wanted;
    throw error;
  }
}

/** Pods cannot reach systemd-resolved's stub on the host's loopback, so they get its upstream servers. */
export async function resolverSettings(host: HostPort): Promise<RawDocument> {
  try {
    return (await host.services.status('systemd-resolved'))?.active ? { resolvConf: RESOLVED_UPSTREAM } : {};
  } catch (error) {
    if (codeOf(error) === 'refused-under-root') return {};
    throw error;
  }
}

/** The config that this node's kubelet runs with, or an empty one before it is written. */
export async function readKubeletFile(host: HostPort, path: string = KUBELET_CONFIG): Promise<RawDocument> {
  const document = parseYaml((await host.readText(path)) ?? '', path);
  return isRecord(document) ? document : {};
}
