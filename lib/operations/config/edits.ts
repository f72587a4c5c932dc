// The patches that describe several nodes as they are: those that all share, and each node's own.

import { isDeepStrictEqual } from 'node:util';
import type { V1Pod } from '@kubernetes/client-node';
import type { RawDocument } from '../../base/yaml/value.js';
import type { PhaseContext } from '../../engine/phase.js';
import { applyPatches } from '../../model/patches/apply.js';
import type { Patch } from '../../model/patches/patch.js';
import { type ComparedFile, compareManifests } from '../../node/changes/compare.js';
import { comparedKubelet } from '../../node/changes/kubelet.js';
import { type DifferenceFilter, kubeletPatches, podPatches } from '../../node/desired/as-patches.js';
import type { Difference } from '../../node/desired/difference.js';
import { keyOf, meanTheSame } from '../../node/desired/fields.js';
import type { ObservedNode } from '../../node/observe/observe.js';

const KUBELET = 'kubeletconfiguration';

/** How one node differs from the cluster's stored config. */
export interface NodeEdits {
  readonly remembered: readonly Patch[];
  /** By their patch targets. Their differences are only those that are to become patches. */
  readonly files: ReadonlyMap<string, ComparedFile>;
  /** Its names and addresses. */
  readonly ownWords: readonly string[];
}

/** A node, with its edits if they could be read. */
export interface EditedNode {
  readonly role: 'control-plane' | 'worker' | 'etcd';
  readonly edits: NodeEdits | undefined;
}

/** Reads a node's edits, given the stored config in the context. It warns of what no patch should keep. */
export async function readEdits(
  context: Pick<PhaseContext, 'config' | 'host' | 'cluster' | 'report'>,
  observed: ObservedNode,
): Promise<NodeEdits> {
  const { config, host } = context;
  const compared: ComparedFile[] = [
    ...(await compareManifests(context, { stored: config.cluster })),
    ...(observed.kubelet.config.kind ? [await comparedKubelet(context)] : []),
  ];
  const { hostname, interfaces } = await host.facts();
  const addresses = Object.values(interfaces).flatMap((cidrs) => cidrs.map((cidr) => cidr.replace(/\/.*/, '')));
  return {
    remembered: observed.patches.filter(({ target }) => isRead(target, config.node.role)),
    files: new Map(compared.map((file) => [file.name === 'kubelet' ? KUBELET : file.name, lasting(context, file)])),
    ownWords: [config.node.name, hostname, config.node.localAPIEndpoint.advertiseAddress, ...addresses].filter(
      (word) => !['', '127.0.0.1', '::1'].includes(word),
    ),
  };
}

function isRead(target: string, role: EditedNode['role']): boolean {
  return role === 'control-plane' || target === KUBELET || (role === 'etcd' && target === 'etcd');
}

/** A patch outlasts upgrades, so a value that is only behind does not become one, and nor does an image's version. */
function lasting({ config, report }: Pick<PhaseContext, 'config' | 'report'>, file: ComparedFile): ComparedFile {
  const where = `${file.path} on ${config.node.name}`;
  const warn = (differences: readonly Difference[], what: string, hint: string): void => {
    if (differences.length > 0)
      report.warn(`${where} ${what}: ${differences.map(({ name }) => name).join(', ')}`, { hint });
  };
  const images = file.differences.filter(
    ({ path, outcome }) => path.join('.') === 'image.version' && outcome === 'kept',
  );
  const passing = file.differences.filter(
    (difference) =>
      !images.includes(difference) &&
      (difference.outcome === 'outdated' || ["the image's version", '--force-new-cluster'].includes(difference.name)),
  );
  const differences = file.differences.filter((difference) => ![...images, ...passing].includes(difference));
  warn(passing, "is behind the cluster's config", '`tkadm cluster apply` brings it in line. Its dry run shows how.');
  warn(
    images,
    'has an edit that the file leaves out',
    "It stays until the next upgrade, which sets the release's own.",
  );
  warn(
    differences.filter(({ outcome }) => outcome === 'replaced'),
    "has other values than the cluster's config gives, and a patch keeps them",
    'To follow the config instead, take them out of the patch.',
  );
  return { ...file, differences };
}

/**
 * The patches for all hosts, and for each node those that come after them. What is shared is on every node that reads
 * its target, so a node that could not be read keeps those targets from being shared.
 */
export function splitPatches(nodes: readonly EditedNode[]): { shared: Patch[]; own: Patch[][] } {
  const known = nodes.flatMap(({ edits }) => edits ?? []);
  const targets = known.flatMap(({ remembered, files }) => [
    ...remembered.map(({ target }) => target),
    ...files.keys(),
  ]);
  const [shared, own]: [Patch[], Patch[][]] = [[], nodes.map(() => [])];
  for (const target of new Set(targets)) {
    const readers = nodes.filter(({ role }) => isRead(target, role)).map(({ edits }) => edits);
    const { remembered, edited } = readers.every((edits) => edits !== undefined)
      ? commonTo(readers, target)
      : { remembered: [], edited: [] };
    shared.push(...remembered, ...edited);
    for (const [index, { edits }] of nodes.entries()) {
      const file = edits?.files.get(target);
      const rest = file ? patchesFor(target, file, file.differences, edited) : [];
      own[index]?.push(...(edits ? rememberedFor(edits, target).slice(remembered.length) : []), ...rest);
    }
  }
  return { shared, own };
}

function rememberedFor({ remembered }: NodeEdits, target: string): Patch[] {
  return remembered.filter((patch) => patch.target === target);
}

/** Shared patches apply first, so nothing is shared that comes after a patch of one node's own. */
function commonTo(nodes: readonly NodeEdits[], target: string): { remembered: Patch[]; edited: Patch[] } {
  const lists = nodes.map((node) => rememberedFor(node, target));
  const isGeneral = (value: unknown): boolean => !nodes.some((node) => mentions(value, node));
  const [first = []] = lists;
  const end = first.findIndex(
    ({ type, body }, index) =>
      !isGeneral(body) ||
      lists.some((list) => list[index]?.type !== type || !isDeepStrictEqual(list[index].body, body)),
  );
  const remembered = end < 0 ? first : first.slice(0, end);
  const files = nodes.map((node) => node.files.get(target));
  const [file] = files;
  if (!file || lists.some((list) => list.length > remembered.length)) return { remembered, edited: [] };

  const isEverywhere = ({ path, present }: Difference): boolean =>
    files.every((other) =>
      other?.differences.some((one) => keyOf(one.path) === keyOf(path) && meanTheSame(one.present, present)),
    );
  // A patch of the program has the whole command line, and with it the node's address.
  const hasOwnProgram = files.some((other) => other?.differences.some(({ path }) => path[0] === 'program'));
  const common = file.differences.filter(
    (difference) =>
      !(hasOwnProgram && ['program', 'flags'].includes(difference.path[0] ?? '')) &&
      isGeneral({ [difference.name]: difference.present?.value }) &&
      isEverywhere(difference),
  );
  return { remembered, edited: patchesFor(target, file, common, []) };
}

function mentions(value: unknown, { ownWords }: NodeEdits): boolean {
  const text = JSON.stringify(value);
  const isIn = (word: string): boolean =>
    new RegExp(`(?<![a-z\\d])${word.replace(/\W/g, '\\$&')}(?![a-z\\d])`, 'i').test(text);
  return text.includes('"providerID"') || ownWords.some(isIn);
}

/** The patches that make these differences, where `earlier` has not made them yet. */
function patchesFor(target: string, file: ComparedFile, chosen: readonly Difference[], earlier: Patch[]): Patch[] {
  if (chosen.length === 0) return [];
  const keys = new Set(chosen.map(({ path }) => keyOf(path)));
  const takes: DifferenceFilter = ({ path }) => keys.has(keyOf(path));
  const wanted = applyPatches(target, file.wanted, earlier);
  return target === KUBELET
    ? kubeletPatches(wanted as RawDocument, file.present as RawDocument, takes)
    : podPatches(target, wanted as V1Pod, file.present as V1Pod, takes);
}
