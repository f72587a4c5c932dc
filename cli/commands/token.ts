import {
  type BootstrapToken,
  createToken,
  deleteToken,
  findKubeconfig,
  generateToken,
  listTokens,
  TkadmError,
} from '../../lib/index.js';
import { printerFlags, printerFor } from '../formats/printer.js';
import { formatTimeLeft } from '../formats/time-left.js';
import { defineCommand } from '../frame/command.js';
import { configFrom } from '../frame/config.js';
import { duration, list, text, toggle } from '../frame/flags.js';
import { underOwnName } from '../frame/program-name.js';
import { shared } from '../frame/shared-flags.js';
import { usageError } from '../frame/usage.js';
import { formatTable } from '../terminal/text.js';

const common = {
  ...shared('dry-run'),
  kubeconfig: text('The credentials for the cluster', {
    default: 'the first that exists of $KUBECONFIG, ~/.kube/config and /etc/kubernetes/admin.conf',
  }),
};

const create = defineCommand({
  name: 'create',
  summary: 'Create a bootstrap token, random unless one is given, and print it',
  args: { usage: '[TOKEN]', max: 1 },
  flags: {
    ...common,
    ...shared('config'),
    'certificate-key': text("With --print-join-command, print a control plane's command with this key"),
    description: text('What the token is for'),
    groups: list('The groups that the token authenticates as, each under system:bootstrappers:', {
      default: 'system:bootstrappers:kubeadm:default-node-token',
    }),
    'print-join-command': toggle('Print the command that joins a node, in place of the bare token'),
    ttl: duration('How long the token lasts; 0 is for ever', { default: '24h' }),
    usages: list('What the token may be used for', { default: 'signing,authentication' }),
  },
  async run(invocation) {
    const { flags, args, session, terminal } = invocation;
    const { description, groups, ttl, usages, 'certificate-key': certificateKey } = flags;
    if (certificateKey && !flags['print-join-command'])
      throw usageError('--certificate-key needs --print-join-command');
    const given = { token: args[0] || undefined, description, groups, ttl, usages };
    const config = await configFrom(invocation, { init: { bootstrapTokens: [given] } });
    const options = { ...session, kubeconfig: flags.kubeconfig ?? (await findKubeconfig(session)), certificateKey };
    const [first, ...others] = config.init?.bootstrapTokens ?? [];
    const { token, joinCommand } = await createToken({ ...options, ...first });
    for (const other of others) await createToken({ ...options, ...other });
    if (!flags['print-join-command']) return terminal.print(token);
    if (joinCommand) return terminal.print(underOwnName(joinCommand));
    throw new TkadmError({
      code: 'invalid-kubeconfig',
      message: `The token was created, but ${options.kubeconfig} has no CA to pin in a join command`,
      hint: "Give a kubeconfig that holds the cluster's CA, such as admin.conf.",
    });
  },
});

function rowOf({ token, expires, usages, description, groups }: BootstrapToken): string[] {
  const lifetime = expires
    ? [formatTimeLeft(Math.floor((Date.parse(expires) - Date.now()) / 1000)), expires]
    : ['<forever>', '<never>'];
  return [token, ...lifetime, ...[usages.join(','), description, groups.join(',')].map((cell) => cell || '<none>')];
}

const listCommand = defineCommand({
  name: 'list',
  summary: "List the cluster's bootstrap tokens",
  flags: { ...common, ...printerFlags },
  async run(invocation) {
    const { flags, session } = invocation;
    const print = await printerFor(invocation);
    const tokens = await listTokens({ ...session, kubeconfig: flags.kubeconfig ?? (await findKubeconfig(session)) });
    if (tokens.length === 0) return;
    const heading = ['TOKEN', 'TTL', 'EXPIRES', 'USAGES', 'DESCRIPTION', 'EXTRA GROUPS'];
    const unlessEmpty = (items: readonly string[]): readonly string[] | undefined =>
      items.length > 0 ? items : undefined;
    print({
      kind: 'BootstrapToken',
      objects: tokens.map((token) => ({
        ...token,
        usages: unlessEmpty(token.usages),
        groups: unlessEmpty(token.groups),
      })),
      text: formatTable([heading, ...tokens.map(rowOf)]),
    });
  },
});

const deleteCommand = defineCommand({
  name: 'delete',
  summary: 'Delete bootstrap tokens, each given whole or by its ID',
  args: { usage: 'TOKEN...', min: 1, max: Number.POSITIVE_INFINITY },
  flags: common,
  async run({ flags, args, session, terminal }) {
    const kubeconfig = flags.kubeconfig ?? (await findKubeconfig(session));
    for (const token of args) {
      const { id } = await deleteToken({ ...session, kubeconfig, token });
      if (!session.dryRun) terminal.print(`bootstrap token "${id}" deleted`);
    }
  },
});

const generate = defineCommand({
  name: 'generate',
  summary: 'Print a random bootstrap token, without creating it in any cluster',
  flags: common,
  run: ({ terminal }) => terminal.print(generateToken()),
});

export const command = defineCommand({ flags: common, children: [create, deleteCommand, generate, listCommand] });
