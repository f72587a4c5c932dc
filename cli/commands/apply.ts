import type { TkadmEvent } from '../../lib/index.js';
import { run } from '../../lib/index.js';
import { type ApplyResult, apply, resumeRollout } from '../../phases/index.js';
import { defineCommand } from '../frame/command.js';
import { configFrom } from '../frame/config.js';
import { text, toggle } from '../frame/flags.js';
import { shared } from '../frame/shared-flags.js';
import { printResult, requireYes } from '../frame/workflow.js';

function closingOf({ nodeName, nodesToDo }: ApplyResult): string {
  const others =
    nodesToDo.length > 0 ? `\nStill to do, one at a time, with \`tkadm apply\`: ${nodesToDo.join(', ')}` : '';
  return `${nodeName} is in line with the config.${others}`;
}

export const command = defineCommand({
  description:
    'It shows what would change, asks, and restarts only what is affected. If that does not come up, the old is put back.',
  showsProgress: true,
  flags: {
    ...shared('dry-run', 'ignore-preflight-errors', 'kubeconfig', 'output', 'patches'),
    config: text('The config to apply, and to store in the cluster', { default: 'the one that the cluster stores' }),
    yes: toggle('Do not ask first', { short: 'y' }),
  },
  async run(invocation) {
    const { flags, session, terminal } = invocation;
    const own = {
      patches: { directory: flags.patches },
      nodeRegistration: { ignorePreflightErrors: flags['ignore-preflight-errors'] },
    };
    const config = await configFrom(invocation, ({ init, join }) => (join && !init ? { join: own } : { init: own }));
    const options = { ...session, config, kubeconfig: flags.kubeconfig };
    if (!session.dryRun) await resumeRollout(session);

    const onEvent = (event: TkadmEvent): void => {
      const isNews =
        event.kind === 'info'
          ? !/^(Would wait|Restarting|Leaving)/.test(event.message)
          : !event.kind.startsWith('phase-');
      if (isNews) terminal.onEvent(event);
    };
    const preview = await run(apply, { ...options, dryRun: true, onEvent });
    if (session.dryRun) return printResult(terminal, preview);
    if (preview.changes.length === 0) {
      const unchanged = { ...preview, dryRun: false };
      return printResult(terminal, unchanged, `Nothing to change. ${closingOf(preview)}`);
    }
    if (!flags.yes) {
      if (terminal.isJson)
        terminal.note(
          preview.changes.map(({ action, target, diff = '' }) => `Would ${action} ${target}\n${diff}`).join(''),
        );
      await requireYes(terminal, 'Make these changes?', '--yes');
    }
    const result = await run(apply, options);
    printResult(terminal, result, `\n${closingOf(result)}`);
  },
});
