import { shellQuote } from '../../lib/base/shell.js';
import { parseDuration } from '../../lib/base/time/duration.js';
import type { Preview, TkadmEvent } from '../../lib/index.js';
import {
  type ApplyClusterResult,
  applyCluster,
  type ClusterChangeOptions,
  type ClusterResult,
  removeFromCluster,
  resetCluster,
} from '../../phases/workflows/cluster/index.js';
import { defineCommand, type Invocation } from '../frame/command.js';
import { duration, integer, toggle } from '../frame/flags.js';
import { shared } from '../frame/shared-flags.js';
import { createHostsDisplay } from '../terminal/hosts.js';
import { paintFor } from '../terminal/text.js';
import { formatHosts, formatPreview } from './cluster-preview.js';
import { clusterFlags, clusterOptions, readingCommands } from './cluster-read.js';
import { foldWarnings } from './cluster-warnings.js';

const changing = { ...clusterFlags, ...shared('dry-run'), yes: toggle('Do not ask first', { short: 'y' }) };
const draining = { 'drain-timeout': duration("How long a node's pods may take to be evicted", { default: '5m' }) };

type Describe<Result> = (result: Result) => string | undefined;

/** Runs a function that changes a cluster: with its preview, its question, its progress and its closing lines. */
async function perform<Result extends ClusterResult>(
  invocation: Invocation<typeof changing>,
  work: (options: ClusterChangeOptions<Result>) => Promise<Result>,
  { heading, closing }: { readonly heading?: Describe<Result>; readonly closing: Describe<Result> },
): Promise<void> {
  const { flags, terminal, session } = invocation;
  const options = await clusterOptions(invocation);
  const { dryRun = false } = session;
  const names = options.config.inventory?.hosts?.map(({ name }) => name.toLowerCase()) ?? [];
  terminal.useDisplay((output) => createHostsDisplay(output, names, dryRun));
  const preview = (result: Result): string =>
    [heading?.(result), formatPreview(result, paintFor(terminal.isJson ? process.stderr : process.stdout))]
      .filter(Boolean)
      .join('\n\n');
  const warnings = foldWarnings(terminal.warn, dryRun);
  const onEvent = (event: TkadmEvent): void => void (warnings.take(event) || options.onEvent?.(event));
  function confirm({ question, result }: Preview<Result>): Promise<boolean> {
    if (result && terminal.isJson) terminal.note(preview(result));
    else if (result) terminal.write(`${preview(result)}\n\n`, { isPainted: true });
    warnings.flush();
    return terminal.confirm(question);
  }

  const result = await work({ ...options, onEvent, dryRun, confirm: flags.yes ? undefined : confirm }).finally(
    warnings.flush,
  );
  const isIdle = result.changes.length === 0 && result.hosts.every(({ actions }) => actions.length === 0);
  if (terminal.isJson) terminal.print(JSON.stringify(result, null, 2));
  else if (isIdle) terminal.print('Nothing to change.');
  else if (dryRun) terminal.write(`${preview(result)}\n\nDry run: nothing was changed.\n`, { isPainted: true });
  else terminal.print(`\n${formatHosts(result)}\n\n${closing(result)}`);
  if (result.hosts.some(({ error }) => error)) process.exitCode = 1;
}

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
  children: [apply, ...readingCommands, remove, reset],
});
