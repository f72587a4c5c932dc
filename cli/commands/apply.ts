import { someOf } from '../../lib/base/errors/names.js';
import { run } from '../../lib/index.js';
import { type ApplyResult, apply } from '../../phases/index.js';
import { defineCommand } from '../frame/command.js';
import { configFrom } from '../frame/config.js';
import { text, toggle } from '../frame/flags.js';
import { shared } from '../frame/shared-flags.js';
import { asking, briefly, printResult } from '../frame/workflow.js';

function closingOf({ nodeName, nodesToDo }: ApplyResult): string {
  const others = nodesToDo.length > 0 ? `\nStill to do, one at a time, with \`tkadm apply\`: ${someOf(nodesToDo)}` : '';
  return `${nodeName} is in line with the config.${others}`;
}

export const command = defineCommand({
  description:
    'It shows what would change, asks, and restarts only what is affected. If that does not come up, the old is put back.',
  showsProgress: true,
  flags: {
    ...shared('dry-run', 'ignore-preflight-errors', 'kubeconfig', 'output', 'patches'),
    config: text('The config to apply, and to store in the cluster', { default: 'the one that the cluster stores' }),
    prune: toggle("Also remove what the config does not mention, and the edits in this node's files"),
    yes: toggle('Do not ask first', { short: 'y' }),
  },
  async run(invocation) {
    const { flags, terminal } = invocation;
    const own = {
      patches: { directory: flags.patches },
      nodeRegistration: { ignorePreflightErrors: flags['ignore-preflight-errors'] },
    };
    const config = await configFrom(invocation, ({ init, join }) => (join && !init ? { join: own } : { init: own }));
    const confirm = asking(terminal, flags.yes);
    const result = await run(apply, {
      ...briefly(invocation, true),
      config,
      kubeconfig: flags.kubeconfig,
      prune: flags.prune,
      confirm,
    });
    printResult(terminal, result, `${result.changes.length === 0 ? 'Nothing to change. ' : '\n'}${closingOf(result)}`);
  },
});
