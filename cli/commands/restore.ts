import { type RestoreResult, restore } from '../../phases/index.js';
import { defineCommand } from '../frame/command.js';
import { text, toggle } from '../frame/flags.js';
import { shared } from '../frame/shared-flags.js';
import { asking, printResult } from '../frame/workflow.js';
import { archivePath, describeBackup } from './backup.js';
import { passphraseFlags, passphraseToOpen } from './passphrase.js';

function closing({ backup, kubeconfig, setAside, lostControlPlanes }: RestoreResult): string {
  const lines = [
    `\nRestored ${describeBackup(backup)}.`,
    `Its workers and its kubeconfigs, such as ${kubeconfig}, work as soon as their address leads to this host.`,
    lostControlPlanes.length > 0 &&
      `These control planes are no longer members, and must be reset before they join again: ${lostControlPlanes.join(', ')}`,
    setAside.length > 0 && `What this host had before is in:\n  ${setAside.join('\n  ')}`,
  ];
  return lines.filter(Boolean).join('\n');
}

export const command = defineCommand({
  description:
    'This host becomes the only control plane, and others may then join it. The whole archive is checked first, ' +
    'and data and keys that are already here are moved aside.',
  showsProgress: true,
  flags: {
    file: text('The archive from `tkadm backup`'),
    ...passphraseFlags,
    yes: toggle('Do not ask first', { short: 'y' }),
    'node-name': text("This node's name", { default: 'that of the node that was backed up' }),
    'apiserver-advertise-address': text('The IP address at which this API server is reached', {
      default: 'that of the node that was backed up',
    }),
    ...shared('cri-socket', 'dry-run', 'ignore-preflight-errors', 'output'),
  },
  async run(invocation) {
    const { flags, session, terminal } = invocation;
    const result = await restore({
      ...session,
      file: archivePath(flags.file),
      passphrase: await passphraseToOpen(invocation),
      confirm: asking(terminal, flags.yes),
      nodeName: flags['node-name'],
      advertiseAddress: flags['apiserver-advertise-address'],
      criSocket: flags['cri-socket'],
      ignorePreflightErrors: flags['ignore-preflight-errors'],
    });
    printResult(terminal, result, closing(result));
  },
});
