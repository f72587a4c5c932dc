// What a command is about to do to a cluster, for a person to read.

import { posix } from 'node:path';
import { someOf } from '../../lib/base/errors/names.js';
import type { Change } from '../../lib/index.js';
import type { ClusterResult, HostResult } from '../../phases/workflows/cluster/index.js';
import { paintDiff } from '../terminal/plain.js';
import { formatTable, type Paint, printable } from '../terminal/text.js';

/** More new files than this in one folder, or objects of one kind, share a line. */
const MOST_ALIKE = 3;
/** The table says that these cordon a Node, or give it its role. */
const ROUTINE_ON_NODE: readonly string[] = ['drain', 'init', 'join'];

/** Some changes, and the hosts that all get them. */
interface Block {
  readonly heading: string;
  readonly changes: Change[];
}

export function formatPreview(result: ClusterResult, paint: Paint): string {
  const blocks = [...folded(result.hosts), { heading: 'The cluster', changes: [...result.changes] }];
  const texts = blocks
    .filter(({ changes }) => changes.length > 0)
    .map(({ heading, changes }) => [paint('bold', printable(heading)), ...linesFor(changes, paint)].join('\n'));
  return [...texts, formatHosts(result)].join('\n\n');
}

/** A row for each host. Hosts with the same row share it. */
export function formatHosts({ hosts }: ClusterResult): string {
  const rows = new Map<string, string[]>();
  for (const { name, role, actions, restarts, error } of hosts) {
    const cells = JSON.stringify([role, error ? 'left out' : actions.join(', ') || 'none', restarts.join(', ')]);
    rows.set(cells, [...(rows.get(cells) ?? []), name]);
  }
  return formatTable([
    ['HOSTS', 'ROLE', 'STEPS', 'RESTARTS'],
    ...[...rows].map(([cells, names]) => [someOf(names), ...JSON.parse(cells)]),
  ]);
}

/** Two hosts get the same change if the same lines go and come. The lines around them may differ, as addresses do. */
function folded(hosts: readonly HostResult[]): Block[] {
  const equals = new Map<string, { readonly change: HostResult['changes'][number]; readonly names: Set<string> }>();
  for (const { name, changes, error } of hosts) {
    for (const change of error
      ? []
      : changes.filter(({ by, target }) => !ROUTINE_ON_NODE.includes(by) || !target.startsWith('Node '))) {
      const key = JSON.stringify([change.by, change.action, change.target, shownDiff(change)?.match(/^[-+].*/gm)]);
      const same = equals.get(key) ?? { change, names: new Set<string>() };
      equals.set(key, { ...same, names: same.names.add(name) });
    }
  }
  const blocks = new Map<string, Block>();
  for (const { change, names } of equals.values()) {
    const key = `${[...names]} ${change.by}`;
    const block = blocks.get(key) ?? { heading: `${someOf([...names])}: ${change.by}`, changes: [] };
    block.changes.push(change);
    blocks.set(key, block);
  }
  return [...blocks.values()];
}

/** A new node's files and a CNI's objects run to thousands of lines. `-o json` has them. */
function shownDiff({ action, diff, by }: Change & { readonly by?: string }): string | undefined {
  return action === 'create' && by !== 'prepare' && by !== 'change' ? undefined : diff?.trim() && diff;
}

function linesFor(changes: readonly Change[], paint: Paint): string[] {
  const kindOf = (change: Change): string | undefined => {
    if (change.action !== 'create' || shownDiff(change)) return undefined;
    return change.port === 'cluster'
      ? `objects of the kind ${change.target.split(' ')[0]}`
      : `files in ${posix.dirname(change.target)}`;
  };
  const kinds = changes.map(kindOf);
  return changes.flatMap((change, index) => {
    const alike = kinds[index] ? kinds.filter((kind) => kind === kinds[index]).length : 1;
    if (alike <= MOST_ALIKE) return [formatChange(change, paint)];
    return kinds.indexOf(kinds[index]) === index ? [printable(`  create ${alike} ${kinds[index]}`)] : [];
  });
}

function formatChange(change: Change, paint: Paint): string {
  const diff = shownDiff(change);
  return `  ${change.action} ${printable(change.target)}${diff ? `\n${paintDiff(withoutBase64(diff), paint)}` : ''}`;
}

/** Nobody reads a certificate in that form. */
function withoutBase64(diff: string): string {
  return diff.replace(/^([ +-] *)(?:[\w+/=]{64}\n\1)+[\w+/=]+$/gm, '$1…').replace(/(LS0tLS1CRUdJTi)[\w+/=]+/g, '$1…');
}
