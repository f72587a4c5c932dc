import { shellQuote } from '../../lib/base/shell.js';
import { parseDuration } from '../../lib/base/time/duration.js';
import {
  type ApplyClusterResult,
  applyCluster,
  removeFromCluster,
  resetCluster,
} from '../../phases/workflows/cluster/index.js';
import { defineCommand } from '../frame/command.js';
import { duration, integer, toggle } from '../frame/flags.js';
import { changing, perform } from './cluster-perform.js';
import { readingCommands } from './cluster-read.js';
import { rotate } from './cluster-rotate.js';

const draining = { 'drain-timeout': duration("How long a node's pods may take to be evicted", { default: '5m' }) };

function millisecondsOf(text: string | undefined): number | undefined {
  return text === undefined ? undefined : parseDuration(text);
}

function headingOfApply({ upgradedFrom, kubernetesVersion, hosts }: ApplyClusterResult): string | undefined {
  if (hosts.some(({ actions }) => actions.includes('init')))
    return `This creates a cluster of Kubernetes ${kubernetesVersion}.`;
  return upgradedFrom && `This upgrades the cluster from ${upgradedFrom} to ${kubernetesVersion}.`;
}

const apply = defineCommand({
  name: 'apply',
  summary: 'Make the hosts and their cluster as the file says',
  description:
    'It prepares, creates, joins, changes and upgrades. It shows what would change, and asks. If it is stopped, run it again from any machine.',
  showsProgress: true,
  flags: {
    ...changing,
    ...draining,
    'batch-size': integer('How many workers are changed or upgraded at once', { default: 'a fifth of them, up to 20' }),
    prune: toggle(
      'Also remove the settings, edits, labels and objects that the file does not mention. It removes no host',
    ),
  },
  run(invocation) {
    const { prune, 'batch-size': batchSize, 'drain-timeout': timeout, config } = invocation.flags;
    return perform<ApplyClusterResult>(
      invocation,
      (options) => applyCluster({ ...options, prune, batchSize, drainTimeout: millisecondsOf(timeout) }),
      {
        heading: headingOfApply,
        closing: ({ hosts, kubernetesVersion }) =>
          hosts.some(({ actions }) => actions.includes('init'))
            ? `The cluster is up. To use it, save what this prints as your kubeconfig:\n\n  tkadm cluster kubeconfig --config ${shellQuote(`${config}`)}`
            : `The cluster is as the file says, at ${kubernetesVersion}.`,
      },
    );
  },
});

const remove = defineCommand({
  name: 'remove',
  summary: 'Take a node out of the cluster, dead or alive',
  description:
    'It evicts its pods, takes it out of etcd, resets the host if the file lists it and it answers, and deletes the Node.',
  args: { usage: 'NAME', min: 1, max: 1 },
  showsProgress: true,
  flags: { ...changing, ...draining },
  run(invocation) {
    const [name = ''] = invocation.args;
    const drainTimeout = millisecondsOf(invocation.flags['drain-timeout']);
    return perform(invocation, (options) => removeFromCluster({ ...options, name, drainTimeout }), {
      closing: () =>
        `${name} has left the cluster. If the file lists it, the next \`tkadm cluster apply\` joins that host anew.`,
    });
  },
});

const reset = defineCommand({
  name: 'reset',
  summary: "Reset every host, which deletes the cluster's keys and data",
  showsProgress: true,
  flags: changing,
  run: (invocation) => perform(invocation, resetCluster, { closing: () => 'Every host has been reset.' }),
});

export const command = defineCommand({
  description:
    "The file has kubeadm's documents, and an Inventory that lists the hosts. They need neither Node.js nor tkadm.",
  children: [apply, ...readingCommands, remove, reset, rotate],
});
