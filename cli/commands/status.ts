import { type NodeStatus, nodeStatus } from '../../phases/index.js';
import { defineCommand } from '../frame/command.js';
import { choice } from '../frame/flags.js';
import { shared } from '../frame/shared-flags.js';
import { formatTable, printable } from '../terminal/text.js';

/** A line for each problem, with its hint beneath. */
export function formatProblems(checks: NodeStatus['checks'], host?: string): string[] {
  return checks.flatMap(({ name, problems }) =>
    problems.map(
      ({ severity, message, hint }) =>
        `${severity}: [${host ? `${host} ` : ''}${name}] ${message}${hint ? `\n  ${hint}` : ''}`,
    ),
  );
}

function format({ nodeName, role, healthy, checks }: NodeStatus): string {
  const table = formatTable([
    ['CHECK', 'STATE', 'DETAIL'],
    ...checks.map(({ name, state, detail }) => [name, state, detail]),
  ]);
  const problems = formatProblems(checks);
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
