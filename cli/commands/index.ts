import type { Command } from '../frame/command.js';
import { toggle } from '../frame/flags.js';

/** Each file exports its `command`, and is loaded only when that is named. */
const commands: readonly Command[] = [
  { name: 'alpha', summary: 'Experimental commands, of which there are none', hidden: true },
  {
    name: 'backup',
    summary: "Save etcd's data, the keys and the config in one archive",
    load: () => import('./backup.js'),
  },
  { name: 'approver', summary: 'Approve nodes that prove their node password', load: () => import('./approver.js') },
  {
    name: 'cluster',
    summary: 'Create, change and upgrade a whole cluster from one file, over SSH',
    load: () => import('./cluster.js'),
  },
  { name: 'completion', summary: 'Print the completion script for bash or zsh', load: () => import('./completion.js') },
  {
    name: 'config',
    summary: 'Print, export, check and convert config files, and pull images',
    load: () => import('./config.js'),
  },
  { name: 'etcd', summary: "Look after etcd's members, alarms and size", load: () => import('./etcd.js') },
  { name: 'help', summary: 'Show help for a command', load: () => import('./help.js') },
  { name: 'prepare', summary: 'Set up a new host for init or join', load: () => import('./prepare.js') },
  { name: 'init', summary: 'Make this host the first control plane of a cluster', load: () => import('./init.js') },
  { name: 'join', summary: 'Add this host to a cluster', load: () => import('./join.js') },
  { name: 'reset', summary: 'Undo init or join on this host', load: () => import('./reset.js') },
  { name: 'status', summary: 'Say how this node is doing, and what to mend', load: () => import('./status.js') },
  {
    name: 'restore',
    summary: 'Rebuild the control plane on this host from a backup',
    load: () => import('./restore.js'),
  },
  { name: 'token', summary: 'Manage the tokens that nodes join with', load: () => import('./token.js') },
  {
    name: 'certs',
    summary: "Check and renew this control plane's certificates",
    aliases: ['certificates'],
    load: () => import('./certs.js'),
  },
  { name: 'kubeconfig', summary: 'Make kubeconfig files', load: () => import('./kubeconfig.js') },
  { name: 'upgrade', summary: 'Move the cluster to a later Kubernetes version', load: () => import('./upgrade.js') },
  { name: 'apply', summary: "Change a running cluster's configuration", load: () => import('./apply.js') },
  { name: 'version', summary: "Print tkadm's version", load: () => import('./version.js') },
];

export const root: Command = {
  name: 'tkadm',
  summary: "tkadm builds and looks after Kubernetes clusters, with kubeadm's commands, flags and config files.",
  flags: { version: toggle("Print tkadm's own version") },
  description:
    'Run `tkadm prepare` on each host, `tkadm init` on the first, and the `tkadm join` that it prints on the others.\nOr list the hosts in a file, and run `tkadm cluster apply` from your own machine.',
  children: commands,
};
