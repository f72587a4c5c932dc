// The patches that turn what a config makes into what is there.

import type { V1Pod } from '@kubernetes/client-node';
import { type RawDocument, valueAt } from '../../base/yaml/value.js';
import { mainContainer } from '../../model/objects/containers.js';
import { applyPatches } from '../../model/patches/apply.js';
import type { Patch } from '../../model/patches/patch.js';
import { listReplacement } from '../../model/patches/strategic.js';
import type { Difference } from './difference.js';
import { documentOf, type Field, type Fields, keyOf } from './fields.js';
import { kubeletFields, mergeKubelet } from './merge-kubelet.js';
import { mergePod } from './merge-pod.js';
import { podFields } from './pod-fields.js';

const LOCATION = 'config export';
/** A patch can have a side effect that takes another, as when it renames the port that the probes name. */
const MOST_PASSES = 3;

/** Chooses the differences that become patches. */
export type DifferenceFilter = (difference: Difference) => boolean;

export function kubeletPatches(
  wanted: RawDocument,
  present: RawDocument,
  takes: DifferenceFilter = () => true,
): Patch[] {
  const differences = mergeKubelet({ written: [wanted], present, wanted }).differences.filter(takes);
  const body = documentOf(differences.map((difference) => asChange(difference, kubeletFields(present))));
  return differences.length > 0 ? [{ target: 'kubeletconfiguration', type: 'merge', body, location: LOCATION }] : [];
}

export function podPatches(
  target: string,
  wanted: V1Pod,
  present: V1Pod,
  takes: DifferenceFilter = () => true,
): Patch[] {
  const patches: Patch[] = [];
  for (let pass = 0; pass < MOST_PASSES; pass++) {
    const pod = applyPatches(target, wanted, patches);
    const { differences } = mergePod({ written: [pod], present, wanted: pod });
    const edits = differences.filter(({ outcome }) => outcome === 'kept').filter(takes);
    const bodies = { strategic: strategicBody(edits, pod, present), container: containerBody(edits) };
    for (const type of ['strategic', 'container'] as const)
      if (bodies[type]) patches.push({ target, type, body: bodies[type], location: LOCATION });
  }
  return patches;
}

function hasOwnProgram(edits: readonly Difference[]): boolean {
  return edits.some(({ path }) => path[0] === 'program');
}

function containerBody(edits: readonly Difference[]): object | undefined {
  const flags = hasOwnProgram(edits) ? [] : edits.filter(({ path }) => path[0] === 'flags');
  const extraArgs = flags.flatMap(({ path, present }) => itemsOf(present).map((value) => ({ name: path[1], value })));
  const withoutArgs = flags.filter(({ present }) => !present).map(({ path }) => path[1]);
  const imageName = edits.find(({ path }) => keyOf(path) === keyOf(['image', 'name']))?.present?.value;
  return withoutEmpty({ extraArgs, withoutArgs, imageName });
}

function strategicBody(edits: readonly Difference[], wanted: V1Pod, present: V1Pod): object | undefined {
  const [before, after] = [podFields(wanted), podFields(present)];
  const inGroup = (group: string): Difference[] => edits.filter(({ path }) => path[0] === group);
  const replacing = (list: string, group: string, pick = (items: unknown[]): unknown[] => items): unknown[] =>
    inGroup(group).flatMap(({ path, present }) =>
      listReplacement(list, pick(itemsOf(before.get(keyOf(path)))), pick(itemsOf(present))),
    );
  const changesIn = (group: string): unknown => {
    const changes = inGroup(group).map((difference) => {
      const { path, value } = asChange(difference, after);
      const old = itemsOf(before.get(keyOf(path)));
      return { path, value: Array.isArray(value) ? listReplacement(path.at(-1) ?? '', old, value) : value };
    });
    return documentOf(changes)[group];
  };

  const { name, image, command = null, args = null } = mainContainer(present) ?? {};
  const main = withoutEmpty({
    ...Object(changesIn('container')),
    ...(hasOwnProgram(edits) && { command, args }),
    image: inGroup('image').some(({ path }) => path[1] === 'version') ? image : undefined,
    env: replacing('env', 'variables'),
    volumeMounts: replacing('volumeMounts', 'volumes', ([, ...mounts]) => mounts),
  });
  const others = replacing('containers', 'containers');
  const pod = changesIn('pod');
  const spec = withoutEmpty({
    ...Object(valueAt(pod, ['spec'])),
    // The component's own container is named even if it does not change, so that it stays the first.
    containers: main || others.length > 0 ? [{ name, ...main }, ...others] : undefined,
    volumes: replacing('volumes', 'volumes', (items) => items.slice(0, 1)),
  });
  return withoutEmpty({ ...Object(pod), spec });
}

/** A field's present value, or null for the largest section around it that is gone. */
function asChange({ path, present }: Difference, fields: Fields): Pick<Field, 'path' | 'value'> {
  if (present) return present;
  const isThere = (length: number): boolean =>
    [...fields.values()].some((field) => keyOf(field.path.slice(0, length)) === keyOf(path.slice(0, length)));
  const depth = path.findIndex((_, index) => !isThere(index + 1));
  return { path: depth < 0 ? path : path.slice(0, depth + 1), value: null };
}

function itemsOf(field: Field | undefined): unknown[] {
  return Array.isArray(field?.value) ? field.value : [];
}

function withoutEmpty(fields: object): object | undefined {
  const set = Object.entries(fields).filter(
    ([, value]) => value !== undefined && !(Array.isArray(value) && value.length === 0),
  );
  return set.length > 0 ? Object.fromEntries(set) : undefined;
}
