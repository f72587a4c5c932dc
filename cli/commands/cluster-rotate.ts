import { someOf } from '../../lib/base/errors/names.js';
import { shellQuote } from '../../lib/base/shell.js';
import { type RotateResult, type RotationSubject, rotateCredentials } from '../../phases/workflows/cluster/index.js';
import { type Command, defineCommand } from '../frame/command.js';
import { toggle } from '../frame/flags.js';
import { printable } from '../terminal/text.js';
import { changing, perform } from './cluster-perform.js';

function formatLeftovers({ toRenew, outcome }: RotateResult): string | undefined {
  if (toRenew.length === 0) return undefined;
  const items = toRenew.map(
    ({ message, names = [] }) => `- ${message}${names.length > 0 ? `\n    ${someOf(names)}` : ''}`,
  );
  const heading =
    outcome === 'ready' ? 'See to these before or right after you finish:' : 'What is left for you to do:';
  return printable([heading, ...items].join('\n'));
}

function closingOf(result: RotateResult, config: string): string {
  const { subject, outcome } = result;
  const command = `tkadm cluster rotate ${subject} --config ${shellQuote(config)}`;
  // There may have been no old key.
  const isEncryption = subject === 'encryption-key';
  const paragraphs = {
    none: [`No rotation of ${subject} is under way.`],
    aborted: [
      isEncryption
        ? 'The data is stored as it was, and the new key is deleted.'
        : 'The cluster is back on its old keys, and the new ones are deleted.',
    ],
    finished: [
      isEncryption
        ? 'The new key is the only one left.'
        : 'The old keys no longer work, and are deleted from the nodes.',
      formatLeftovers(result),
    ],
    ready: [
      isEncryption
        ? 'The data is encrypted with the new key.'
        : 'The new keys are in use, and the old ones still work.',
      formatLeftovers(result),
      `To finish:   ${command} --finish\nTo go back:  ${command} --abort`,
    ],
  };
  return paragraphs[outcome].filter(Boolean).join('\n\n');
}

function rotating(subject: RotationSubject, summary: string): Command {
  return defineCommand({
    name: subject,
    summary,
    description:
      'It ends with the new keys in use and the old still trusted. If it is stopped, run it again from any machine.',
    showsProgress: true,
    flags: {
      ...changing,
      finish: toggle('Drop the old keys, once every node has moved'),
      abort: toggle('Go back to the old keys'),
    },
    run(invocation) {
      const { finish, abort, config } = invocation.flags;
      const closing = (result: RotateResult): string => closingOf(result, `${config}`);
      return perform<RotateResult>(invocation, (options) => rotateCredentials({ ...options, subject, finish, abort }), {
        footing: formatLeftovers,
        idle: (result) => (result.dryRun ? undefined : closing(result)),
        closing,
      });
    },
  });
}

export const rotate: Command = {
  name: 'rotate',
  summary: "Replace the cluster's keys while it runs",
  children: [
    rotating('ca', "Replace the cluster's, the front proxy's and etcd's CAs"),
    rotating('service-account-key', 'Replace the key that signs service account tokens'),
    rotating('encryption-key', 'Replace the key that encrypts data in etcd, or turn encryption on'),
  ],
};
