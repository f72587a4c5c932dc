// The patches that are written in a TkadmConfiguration.

import { messageOf } from '../../base/errors/error.js';
import { NEWEST_VERIFIED_VERSION, releaseFor } from '../../base/versions/table.js';
import { dumpYaml } from '../../base/yaml/dump.js';
import { parseYaml } from '../../base/yaml/parse.js';
import { COMPONENT_NAMES } from '../components/catalog.js';
import type { Config, TkadmConfiguration } from '../config/config.js';
import { locate } from '../config/locate.js';
import { quote, type Report } from '../config/report.js';
import type { Patch } from '../patches/patch.js';

export type WrittenPatch = NonNullable<TkadmConfiguration['patches']>[number];

/** The document's patches in order, or nothing if it has no such field. What is wrong with them goes in the report. */
export function inlinePatches(config: Pick<Config, 'tkadm' | 'source'>, report: Report): Patch[] | undefined {
  return config.tkadm?.patches && patchesAt(config, 'tkadm.patches', config.tkadm.patches, report);
}

/** The same, for a list at any path of a config. */
export function patchesAt(
  config: Pick<Config, 'source'>,
  field: string,
  written: readonly WrittenPatch[],
  report: Report,
): Patch[] {
  const targets = [...new Set([...releaseFor(NEWEST_VERIFIED_VERSION).patchTargets, 'kubeproxydaemonset'])];
  return written.flatMap(({ target, type = 'strategic', patch, ...container }, index) => {
    const path = `${field}[${index}]`;
    const location = locate(config, path) ?? path;
    const patches: Patch[] = [];
    if (!targets.includes(target))
      report.error(`${path}.target`, `${quote(target)} cannot be patched`, `Use one of ${targets.join(', ')}.`);
    try {
      if (patch !== undefined) patches.push({ target, type, body: parseYaml(patch, 'patch'), location });
    } catch (error) {
      report.error(`${path}.patch`, messageOf(error), 'Write the patch as YAML, in a block that starts with |.');
    }
    const [extra] = Object.keys(container);
    if (extra && !COMPONENT_NAMES.includes(target))
      report.error(`${path}.${extra}`, `is only for ${COMPONENT_NAMES.join(', ')}`, 'Use the field patch.');
    return extra ? [...patches, { target, type: 'container', body: container, location }] : patches;
  });
}

/** A patch as it is written in a TkadmConfiguration. */
export function writtenPatch({ target, type, body }: Omit<Patch, 'location'>): WrittenPatch {
  return type === 'container' ? { target, ...Object(body) } : { target, type, patch: dumpYaml(body) };
}
