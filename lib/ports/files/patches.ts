import { posix } from 'node:path';
import type { Reporter } from '../../base/effects/events.js';
import { nearest } from '../../base/errors/nearest.js';
import { releaseFor } from '../../base/versions/table.js';
import { parseYamlDocuments } from '../../base/yaml/parse.js';
import { decodeText } from '../../base/yaml/text.js';
import type { ResolvedConfig } from '../../model/config/resolved.js';
import { invalidPatch, PATCH_TYPES, type Patch } from '../../model/patches/patch.js';
import type { FileReader } from '../host/files.js';
import type { HostPort } from '../host/port.js';

/**
 * The node's patches, in the order in which they apply.
 * @param report is told of files that look like patches but are passed over
 */
export async function readPatches(host: HostPort, config: ResolvedConfig, report?: Reporter): Promise<Patch[]> {
  const { patchesDirectory, inlinePatches = [], rememberedPatches = [], keepsOtherPatches } = config.node;
  if (!isGivenPatches(config.node)) return [...rememberedPatches];
  const given = [
    ...(patchesDirectory
      ? await readPatchFolder(host, patchesDirectory, config.cluster.kubernetesVersion, report)
      : []),
    ...inlinePatches,
  ];
  const isKept = (patch: Patch): boolean => !given.some(({ target }) => target === patch.target);
  return [...(keepsOtherPatches ? rememberedPatches.filter(isKept) : []), ...given];
}

export function isGivenPatches({ patchesDirectory, inlinePatches }: ResolvedConfig['node']): boolean {
  return Boolean(patchesDirectory || inlinePatches);
}

export async function readPatchFolder(
  host: HostPort,
  folder: string,
  kubernetesVersion: string,
  report?: Reporter,
): Promise<Patch[]> {
  if ((await host.inputs.stat(folder))?.type !== 'directory') {
    throw invalidPatch(folder, 'there is no such folder of patches', 'Correct the config field `patches.directory`.');
  }
  const targets = releaseFor(kubernetesVersion).patchTargets;
  const patches: Patch[] = [];
  for (const path of await filesUnder(host.inputs, folder)) {
    const kind = kindOfFile(path, targets, report);
    if (!kind) continue;
    const bytes = await host.inputs.readFile(path);
    if (!bytes) throw invalidPatch(path, 'it is a link to nothing', 'Mend the link, or remove it.');
    for (const { value, positions } of parseYamlDocuments(decodeText(bytes), path)) {
      patches.push({ ...kind, body: value, location: positions.get('') ?? path });
    }
  }
  return patches;
}

/** As in kubeadm, subfolders count, but not those behind a link. */
export async function filesUnder(files: FileReader, folder: string): Promise<string[]> {
  const realFolder = (await files.realPath(folder)) ?? folder;
  const found: string[] = [];
  for (const name of (await files.list(folder)) ?? []) {
    const path = posix.join(folder, name);
    if ((await files.stat(path))?.type !== 'directory') found.push(path);
    else if ((await files.realPath(path)) === posix.join(realFolder, name))
      found.push(...(await filesUnder(files, path)));
  }
  return found;
}

/** What a name of the form `target[suffix][+type].json|yaml` says. */
function kindOfFile(
  path: string,
  targets: readonly string[],
  report: Reporter | undefined,
): Pick<Patch, 'target' | 'type'> | undefined {
  const name = posix.basename(path);
  const target = targets.find((candidate) => name.startsWith(candidate));
  if (!/\.(json|yaml)$/.test(name)) {
    const hint = 'End its name in .yaml or .json.';
    if (target && /\.(ya?ml|json)(\.txt)?$/i.test(name)) report?.warn(`${path} is not used as a patch`, { hint });
    return undefined;
  }
  if (!target) {
    const hint = `Start its name with ${nearest(name.replace(/\d*[.+].*/, ''), targets) ?? `one of ${targets.join(', ')}`}.`;
    if (!name.startsWith('.')) report?.warn(`${path} is not used as a patch`, { hint });
    return undefined;
  }
  const [, afterPlus = 'strategic'] = /^[^.+]*\+(.*)/.exec(name) ?? [];
  const type = PATCH_TYPES.find((candidate) => afterPlus.startsWith(candidate));
  if (type) return { target, type };
  throw invalidPatch(path, 'the name has no patch type after its +', `Use one of ${PATCH_TYPES.join(', ')}.`);
}
