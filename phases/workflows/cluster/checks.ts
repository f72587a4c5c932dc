// What must be true of the hosts before any of them is changed. Every check names all the hosts that fail it.

import { type Problem, TkadmError } from '../../../lib/base/errors/error.js';
import { formatDuration } from '../../../lib/base/time/duration.js';
import type { Fleet } from './fleet.js';
import type { Member } from './member.js';

/** Tokens and leases go by the hosts' clocks. */
const MOST_SKEW = 10_000;
/** This machine dates the certificates, which are valid from five minutes earlier. */
const MOST_OWN_SKEW = 120_000;

export function refuseProblems(problems: readonly Problem[]): void {
  if (problems.length === 0) return;
  throw new TkadmError({
    code: 'invalid-inventory',
    message: 'Nothing was changed: the hosts do not fit the file',
    problems,
    hint: 'Fix that, and run the same command again.',
  });
}

/** The groups of two or more items that have the same key. */
export function sharing<Item>(items: readonly Item[], keyOf: (item: Item) => string | undefined): [string, Item[]][] {
  const groups = new Map<string, Item[]>();
  for (const item of items) {
    const key = keyOf(item);
    if (key !== undefined) groups.set(key, [...(groups.get(key) ?? []), item]);
  }
  return [...groups].filter(([, group]) => group.length > 1);
}

export function namesOf(members: readonly { readonly name: string }[]): string {
  return members.map(({ name }) => name).join(', ');
}

export function sameMachines({ members }: Fleet): Problem[] {
  return sharing(members, ({ machineId }) => machineId).map(([, group]) => ({
    subject: namesOf(group),
    message: 'have the same /etc/machine-id',
    hint: 'List each machine once. On a clone, delete that file and run `systemd-machine-id-setup`.',
  }));
}

/** Hosts are of one cluster if they have a CA in common. */
export function isSameCluster(first: Pick<Member, 'caPins'>, second: Pick<Member, 'caPins'>): boolean {
  return first.caPins.some((pin) => second.caPins.includes(pin));
}

export function severalClusters({ members }: Fleet): Problem[] {
  const clusters: Member[][] = [];
  for (const member of members.filter(({ caPins }) => caPins.length > 0)) {
    const known = clusters.find((cluster) => cluster.some((other) => isSameCluster(member, other)));
    if (known) known.push(member);
    else clusters.push([member]);
  }
  if (clusters.length < 2) return [];
  return clusters.map((cluster, index) => ({
    subject: namesOf(cluster),
    message: `${cluster.length === 1 ? 'has' : 'have'} the CA ${cluster[0]?.caPins[0]?.slice(0, 19)}…, and other hosts have another`,
    hint:
      index === clusters.length - 1
        ? 'List the hosts of one cluster only. To free a host, and lose what it holds, run `tkadm reset` there.'
        : undefined,
  }));
}

export function skewedClocks({ members }: Fleet): Problem[] {
  const known = members.flatMap(({ name, clockOffset }) =>
    clockOffset === undefined ? [] : [{ name, offset: clockOffset }],
  );
  // This machine has a vote, so that the right one of two hosts is named.
  const offsets = [0, ...known.map(({ offset }) => offset)].sort((a, b) => a - b);
  const middle = offsets.slice((offsets.length - 1) >> 1, (offsets.length >> 1) + 1);
  const [usual = 0] = middle.sort((a, b) => Math.abs(a) - Math.abs(b));
  return [
    ...known.filter(({ offset }) => Math.abs(offset - usual) > MOST_SKEW),
    ...(Math.abs(usual) > MOST_OWN_SKEW ? [{ name: 'this machine', offset: 0 }] : []),
  ].map(({ name, offset }) => ({
    subject: name,
    message: `its clock is ${formatDuration(Math.round(Math.abs(offset - usual) / 1_000) * 1_000)} ${offset > usual ? 'ahead of' : 'behind'} the others`,
    hint: 'Set it, as with `timedatectl set-ntp true`.',
  }));
}

/** A host that is another node than the file says. */
export function mistakenNodes({ members }: Fleet): Problem[] {
  return members.flatMap(({ name, listed, observed, state }) => {
    if (state !== 'node') return [];
    if (observed.name !== name)
      return [
        {
          subject: name,
          message: `is the node ${observed.name}`,
          hint: 'Correct its `name` or its `ssh`. A node cannot be renamed.',
        },
      ];
    const hint = `Correct its \`role\`. To give it another, first run \`tkadm cluster remove ${name}\`.`;
    return observed.role === listed.role
      ? []
      : [{ subject: name, message: `has the role ${observed.role}, and not ${listed.role}`, hint }];
  });
}
