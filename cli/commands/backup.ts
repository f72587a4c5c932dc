import { type BackupSummary, backup, verifyBackup } from '../../phases/index.js';
import { defineCommand } from '../frame/command.js';
import { configFrom } from '../frame/config.js';
import { text, toggle } from '../frame/flags.js';
import { shared } from '../frame/shared-flags.js';
import { usageError } from '../frame/usage.js';
import { askNewPassphrase, givenPassphrase, passphraseFlags, passphraseToOpen } from './passphrase.js';

export function archivePath(file: string | undefined): string {
  if (file === undefined) throw usageError('--file must name the archive');
  if (file === '-') throw usageError('--file takes a path: an archive cannot go through stdin or stdout');
  return file;
}

export function describeBackup({ clusterName, kubernetesVersion, nodeName, createdAt }: BackupSummary): string {
  return `the cluster "${clusterName}" (${kubernetesVersion}) as ${nodeName} had it at ${createdAt}`;
}

function describeContents(summary: BackupSummary): string {
  const size = `${(summary.snapshotSize / 2 ** 20).toFixed(1)} MiB`;
  return `It holds ${describeBackup(summary)}: ${size} of etcd data and ${summary.files.length} files.`;
}

const verify = defineCommand({
  name: 'verify',
  summary: 'Check a whole archive and say what it holds; this needs no cluster',
  flags: { file: text('The archive to check'), ...passphraseFlags, ...shared('output') },
  async run(invocation) {
    const { flags, session, terminal } = invocation;
    const file = archivePath(flags.file);
    const summary = await verifyBackup({ ...session, file, passphrase: await passphraseToOpen(invocation) });
    terminal.print(
      terminal.isJson ? JSON.stringify(summary, null, 2) : `${file} is whole.\n${describeContents(summary)}`,
    );
  },
});

export const command = defineCommand({
  description: "Run it on any control plane. Whoever can open the archive has the cluster's keys and Secrets.",
  children: [verify],
  flags: {
    file: text('The archive to write'),
    overwrite: toggle('Replace the file if it exists, once the new archive is whole'),
    encrypt: toggle('Encrypt it, and ask for a passphrase if none is given; giving one implies this'),
    ...passphraseFlags,
    config: text("A config file to save in place of the cluster's own, if that cannot be read"),
    ...shared('dry-run', 'kubeconfig', 'output'),
  },
  async run(invocation) {
    const { flags, session, terminal } = invocation;
    const { overwrite, kubeconfig } = flags;
    const file = archivePath(flags.file);
    const config = await configFrom(invocation);
    const passphrase =
      (await givenPassphrase(invocation)) ?? (flags.encrypt ? await askNewPassphrase(invocation) : undefined);
    const result = await backup({ ...session, file, overwrite, kubeconfig, config, passphrase });
    if (terminal.isJson) return terminal.print(JSON.stringify(result, null, 2));
    if (result.dryRun)
      return terminal.print(`Dry run: ${file} would hold an etcd snapshot and\n  ${result.files.join('\n  ')}`);
    const advice = result.isEncrypted
      ? 'Keep it off this host, and its passphrase apart from it.'
      : "It is not encrypted, and has the cluster's keys and Secrets. Keep it safe, and off this host.";
    terminal.print(`Wrote ${file}.\n${describeContents(result)}\n${advice}`);
  },
});
