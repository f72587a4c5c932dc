import { installApprover, runApprover } from '../../lib/index.js';
import { defineCommand } from '../frame/command.js';
import { integer, text } from '../frame/flags.js';
import { shared } from '../frame/shared-flags.js';
import { usageError } from '../frame/usage.js';

function becomeUser(uid: number): void {
  if (process.geteuid?.() !== 0) throw usageError('Only root can use --uid');
  process.setgroups?.([]);
  process.setgid?.(uid);
  process.setuid?.(uid);
}

const install = defineCommand({
  name: 'install',
  summary: "Install and start the approver's service on this control plane",
  flags: shared('dry-run', 'kubeconfig'),
  showsProgress: true,
  run: ({ flags, session }) => installApprover({ ...session, kubeconfig: flags.kubeconfig }),
});

export const command = defineCommand({
  description:
    'With nodePasswords or kubeletServingCertificates on, init and join install it as a service. It runs until it is stopped.',
  flags: {
    kubeconfig: text('Its credentials, in place of /etc/kubernetes/tkadm/approver.conf'),
    uid: integer('The user and group to become once it has read them'),
  },
  children: [install],
  showsProgress: true,
  run({ flags: { kubeconfig, uid }, session }) {
    return runApprover({ ...session, kubeconfig, onLoaded: uid === undefined ? undefined : () => becomeUser(uid) });
  },
});
