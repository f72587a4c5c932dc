import {
  checkEtcd,
  defragmentEtcd,
  disarmEtcdAlarms,
  type EtcdMemberHealth,
  removeEtcdMember,
} from '../../lib/index.js';
import { registerEtcdNode } from '../../phases/index.js';
import { defineCommand } from '../frame/command.js';
import { toggle } from '../frame/flags.js';
import { shared } from '../frame/shared-flags.js';
import { asking } from '../frame/workflow.js';
import type { Terminal } from '../terminal/terminal.js';
import { formatTable } from '../terminal/text.js';

const reading = shared('kubeconfig', 'output');
const changing = { ...reading, ...shared('dry-run') };

function show(terminal: Terminal, result: unknown, text: string): void {
  terminal.print(terminal.isJson ? JSON.stringify(result, null, 2) : text);
}

function mebibytes(bytes: number | undefined): string {
  return bytes === undefined ? '-' : `${(bytes / 2 ** 20).toFixed(1)}Mi`;
}

function rowOf(member: EtcdMemberHealth): string[] {
  const role = member.isLeader ? 'leader' : member.isLearner ? 'learner' : 'voter';
  const { name, id, isHealthy, peerUrls, version = '-', size, sizeInUse } = member;
  const health = isHealthy ? 'healthy' : name ? 'unhealthy' : 'unstarted';
  return [name || '-', id, role, health, peerUrls.join(','), version, mebibytes(size), mebibytes(sizeInUse)];
}

const listMembers = defineCommand({
  name: 'list',
  summary: 'List the members, and how each is doing',
  flags: reading,
  async run({ flags, session, terminal }) {
    const { problems, remedies, ...health } = await checkEtcd({ ...session, kubeconfig: flags.kubeconfig });
    const heading = ['NAME', 'ID', 'ROLE', 'HEALTH', 'PEER URL', 'VERSION', 'SIZE', 'IN USE'];
    show(terminal, health, formatTable([heading, ...health.members.map(rowOf)]));
    for (const problem of problems) terminal.warn(problem);
  },
});

const removeMember = defineCommand({
  name: 'remove',
  summary: 'Remove a member, dead or alive, by its name or ID',
  description: 'It refuses if the others would have no quorum.',
  args: { usage: 'NAME', min: 1, max: 1 },
  flags: { ...changing, yes: toggle('Do not ask first', { short: 'y' }) },
  async run({ flags, args, session, terminal }) {
    const options = { ...session, kubeconfig: flags.kubeconfig, member: args[0] ?? '' };
    const member = await removeEtcdMember({ ...options, confirm: flags.yes ? undefined : asking(terminal) });
    const name = member.name || `${member.id} at ${member.peerUrls.join(', ')}`;
    const next = member.name && ` If its host is gone for good, also run \`kubectl delete node ${member.name}\`.`;
    show(terminal, member, session.dryRun ? `Would remove ${name}.` : `Removed ${name} from etcd.${next}`);
  },
});

const listAlarms = defineCommand({
  name: 'list',
  summary: 'List the alarms, each with its remedy',
  flags: reading,
  async run({ flags, session, terminal }) {
    const { alarms, remedies } = await checkEtcd({ ...session, kubeconfig: flags.kubeconfig });
    const rows = alarms.map((alarm) => [alarm.kind, alarm.member, remedies[alarm.kind] ?? '']);
    show(
      terminal,
      { alarms },
      rows.length > 0 ? formatTable([['ALARM', 'MEMBER', 'REMEDY'], ...rows]) : 'No alarm is raised.',
    );
  },
});

const disarm = defineCommand({
  name: 'disarm',
  summary: 'Clear NOSPACE, after compacting and defragmenting; or clear CORRUPT, if it is named',
  args: { usage: '[NOSPACE|CORRUPT]', max: 2, choices: ['NOSPACE', 'CORRUPT'] },
  flags: changing,
  async run({ flags, args, session, terminal }) {
    const cleared = await disarmEtcdAlarms({ ...session, kubeconfig: flags.kubeconfig, kinds: args });
    const lines = cleared.map(
      ({ kind, member }) => `${session.dryRun ? 'Would clear' : 'Cleared'} ${kind} of ${member}.`,
    );
    show(terminal, { cleared }, lines.join('\n') || 'There was no such alarm to clear.');
  },
});

const defrag = defineCommand({
  name: 'defrag',
  summary: "Give each member's free space back to its disk, one member at a time",
  description: 'It refuses without quorum, or while CORRUPT is raised.',
  flags: changing,
  async run({ flags, session, terminal }) {
    const members = await defragmentEtcd({ ...session, kubeconfig: flags.kubeconfig });
    const rows = members.map(({ member, before, after }) => [member, mebibytes(before), mebibytes(after)]);
    show(terminal, { members }, formatTable([['MEMBER', 'BEFORE', session.dryRun ? 'ESTIMATE' : 'AFTER'], ...rows]));
  },
});

const register = defineCommand({
  name: 'register',
  summary: "On a plan's etcd node, wait for an API server and register; a service does this by itself",
  showsProgress: true,
  async run({ session, terminal }) {
    const { changed } = await registerEtcdNode(session);
    terminal.print(`This etcd node ${changed ? 'has registered' : 'had registered already'}.`);
  },
});

export const command = defineCommand({
  description: 'Run these on a control plane. They need neither the API server nor etcdctl.',
  children: [
    { name: 'alarm', summary: "List and clear etcd's alarms", children: [disarm, listAlarms] },
    defrag,
    { name: 'member', summary: "List and remove etcd's members", children: [listMembers, removeMember] },
    register,
  ],
});
