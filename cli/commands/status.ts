import { type NodeStatus, nodeStatus } from '../../phases/index.js';
import { defineCommand } from '../frame/command.js';
import { choice } from '../frame/flags.js';
import { shared } from '../frame/shared-flags.js';
import { formatTable, printable } from '../terminal/text.js';

function format({ nodeName, role, healthy, checks }: NodeStatus): string {
  const table = formatTable([
    ['CHECK', 'STATE', 'DETAIL'],
    ...checks.map(({ name, state, detail }) => [name, state, detail]),
  ]);
  const problems = checks.flatMap(({ name, problems }) =>
    problems.map(({ severity, message, hint }) => `${severity}: [${name}] ${message}${hint ? `\n  ${hint}` : ''}`),
  );
  return printable(
    [`${nodeName} (${role}) is ${healthy ? 'healthy' : 'not healthy'}`, table, problems.join('\n')]
      .join('\n\n')
      .trimEnd(),
  );
}

export const command = defineCommand({
  description: 'It exits with 1 if any check has an error. It works while the API server is down.',
  flags: { ...shared('kubeconfig'), output: choice('The format', ['text', 'json'], { short: 'o' }) },
  async run({ flags, session, terminal }) {
    // A wait for what is down is no progress to show.
    const status = await nodeStatus({ ...session, onEvent: undefined, kubeconfig: flags.kubeconfig });
    terminal.print(terminal.isJson ? JSON.stringify(status, null, 2) : format(status));
    if (!status.healthy) process.exitCode = 1;
  },
});
