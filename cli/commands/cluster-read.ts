// The commands of `tkadm cluster` that change nothing.

import { someOf } from '../../lib/base/errors/names.js';
import { parseYaml, parseYamlDocuments } from '../../lib/base/yaml/parse.js';
import { dumpConfig } from '../../lib/index.js';
import {
  type ClusterOptions,
  type ClusterStatus,
  clusterKubeconfig,
  clusterStatus,
  importCluster,
} from '../../phases/workflows/cluster/index.js';
import { type Command, defineCommand, type Invocation } from '../frame/command.js';
import { configAt } from '../frame/config.js';
import { text } from '../frame/flags.js';
import { shared } from '../frame/shared-flags.js';
import { usageError } from '../frame/usage.js';
import { warningsOnly } from '../frame/workflow.js';
import { formatTable, printable } from '../terminal/text.js';
import { formatProblems } from './status.js';

export const clusterFlags = { config: text("The cluster's file, with an Inventory"), ...shared('output') };

export async function clusterOptions(invocation: Invocation<typeof clusterFlags>): Promise<ClusterOptions> {
  const { flags, session } = invocation;
  refuseRootfs(invocation);
  if (flags.config === undefined)
    throw usageError(
      "Give the cluster's file with --config",
      'For a cluster that exists, `tkadm cluster import` prints one.',
    );
  return { config: await configAt(flags.config, invocation), onEvent: session.onEvent, signal: session.signal };
}

function refuseRootfs({ session }: Pick<Invocation, 'session'>): void {
  if (session.host) throw usageError('--rootfs does not apply to a command that works on other hosts', 'Leave it out.');
}

function formatStatus({ healthy, kubernetesVersion, checks, hosts, unlisted }: ClusterStatus): string {
  const rows = hosts.map((host) => [
    host.name,
    host.role,
    host.healthy ? 'yes' : 'no',
    [host.ready === undefined ? '-' : host.ready ? 'Ready' : 'NotReady', host.cordoned && 'cordoned']
      .filter(Boolean)
      .join(', '),
    host.kubeletVersion ?? '-',
    host.controlPlaneVersion ?? '-',
  ]);
  const problems = [...formatProblems(checks), ...hosts.flatMap((host) => formatProblems(host.checks, host.name))];
  const paragraphs = [
    `The cluster${kubernetesVersion.cluster ? ` (${kubernetesVersion.cluster})` : ''} is ${healthy ? 'healthy' : 'not healthy'}`,
    formatTable([['HOST', 'ROLE', 'HEALTHY', 'NODE', 'KUBELET', 'CONTROL PLANE'], ...rows]),
    unlisted.length > 0 && `Not in the file: ${someOf(unlisted)}`,
    problems.join('\n'),
  ];
  return printable(paragraphs.filter(Boolean).join('\n\n'));
}

const status = defineCommand({
  name: 'status',
  summary: 'Say how the cluster and each host are doing, and what to fix',
  description: 'It exits with 1 if any check has an error. It works while the API server is down.',
  flags: clusterFlags,
  async run(invocation) {
    const { terminal } = invocation;
    const result = await clusterStatus({ ...(await clusterOptions(invocation)), onEvent: undefined });
    terminal.print(terminal.isJson ? JSON.stringify(result, null, 2) : formatStatus(result));
    if (!result.healthy) process.exitCode = 1;
  },
});

const kubeconfig = defineCommand({
  name: 'kubeconfig',
  summary: "Print an administrator's kubeconfig that works from this machine",
  flags: clusterFlags,
  async run(invocation) {
    const { terminal } = invocation;
    const text = await clusterKubeconfig({
      ...(await clusterOptions(invocation)),
      onEvent: warningsOnly(invocation).onEvent,
    });
    terminal.write(terminal.isJson ? `${JSON.stringify(parseYaml(text, 'kubeconfig'), null, 2)}\n` : text);
  },
});

const importing = defineCommand({
  name: 'import',
  summary: 'Print the file for a cluster that exists, whichever tool made it',
  description: 'It changes nothing. The other nodes are reached at their InternalIP, with the same user.',
  flags: {
    ssh: text('The login to one control plane, such as ops@192.0.2.11', { default: 'this machine is one' }),
    ...shared('output'),
  },
  async run(invocation) {
    const { flags, session, terminal } = invocation;
    refuseRootfs(invocation);
    const file = dumpConfig(
      await importCluster({ ssh: flags.ssh, signal: session.signal, onEvent: warningsOnly(invocation).onEvent }),
    );
    if (!terminal.isJson) return terminal.write(file);
    terminal.print(
      JSON.stringify({ documents: parseYamlDocuments(file, 'import').map(({ value }) => value) }, null, 2),
    );
  },
});

export const readingCommands: readonly Command[] = [importing, status, kubeconfig];
