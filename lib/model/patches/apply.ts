import { messageOf } from '../../base/errors/error.js';
import { INEXACT_INTEGER, inexactIntegers } from '../../base/yaml/integers.js';
import { mergePatch } from '../../base/yaml/merge.js';
import { formatPath, isRecord } from '../../base/yaml/value.js';
import { withZeroValues } from '../schema/component-types.js';
import { containerPatch } from './container.js';
import { jsonPatch } from './json.js';
import { invalidPatch, type Patch } from './patch.js';
import { checkShape, containerWithoutImage } from './shape.js';
import { strategicPatch } from './strategic.js';

/** The object after each patch for that target, in order. The object that was given does not change. */
export function applyPatches<T>(target: string, object: T, patches: readonly Patch[]): T {
  const own = patches.filter((patch) => patch.target === target);
  if (own.length === 0) return object;
  // Patches that were made for kubeadm count on the zero values that it writes.
  const result = own.reduce(applyPatch, withZeroValues(JSON.parse(JSON.stringify(object))));
  // Only now, since a later patch may complete a container that an earlier one added.
  const stray = containerWithoutImage(result);
  if (stray === undefined) return result as T;
  const { location } = own.find(({ body }) => JSON.stringify(body).includes(stray)) ??
    own.at(-1) ?? { location: target };
  const hint = 'To change a container, spell its name as it is there. To add one, give its image.';
  throw invalidPatch(location, `the patch leaves ${target} with a container ${stray} that has no image`, hint);
}

function applyPatch(object: Record<string, unknown>, patch: Patch): Record<string, unknown> {
  const { type, body, location, target } = patch;
  if (type === 'json' && !Array.isArray(body)) {
    throw invalidPatch(location, 'a JSON patch must be a list of operations', 'For a map, drop +json from the name.');
  }
  if (type !== 'json' && !isRecord(body)) {
    const hint = `For a list of operations, name the file ${target}+json.yaml.`;
    throw invalidPatch(location, `a ${type} patch must be a map`, hint);
  }
  try {
    const [inexact] = inexactIntegers(body);
    if (inexact) throw new Error(`${formatPath(inexact)} ${INEXACT_INTEGER}`);
    const result = patched(object, patch);
    if (!isRecord(result)) throw new Error('what is left is not an object');
    checkShape(object, result);
    return result;
  } catch (error) {
    const hint = 'Correct the patch. A dry run without it shows what it is applied to.';
    throw invalidPatch(location, `the patch does not apply to ${target}: ${messageOf(error)}`, hint);
  }
}

function patched(object: Record<string, unknown>, { type, body }: Patch): unknown {
  if (type === 'container') return containerPatch(object, Object(body));
  if (Array.isArray(body)) return jsonPatch(object, body);
  return type === 'strategic' && isRecord(body) ? strategicPatch(object, body) : mergePatch(object, body);
}
