import { run, type TkadmEvent } from '../../lib/index.js';
import { prepare } from '../../phases/index.js';
import { configFrom } from '../frame/config.js';
import { text, toggle } from '../frame/flags.js';
import { shared } from '../frame/shared-flags.js';
import { printResult, requireYes, workflowCommand } from '../frame/workflow.js';

const READY = 'This host is ready for `tkadm init` or `tkadm join`.';

export const command = workflowCommand({
  workflow: prepare,
  description: 'It shows what would change, and asks. What it sets outlasts a reboot. It never changes the firewall.',
  flags: {
    ...shared('cri-socket', 'dry-run', 'kubernetes-version', 'output', 'skip-phases'),
    config: text('The config of the init or join that will follow'),
    programs: text('A folder or URL with kubelet and kubelet.sha256, for a host that has no kubelet', {
      default: 'the official release',
    }),
    yes: toggle('Do not ask first', { short: 'y' }),
  },
  async run(invocation, only) {
    const { flags, session, terminal } = invocation;
    const own = { nodeRegistration: { criSocket: flags['cri-socket'] } };
    const config = await configFrom(invocation, ({ init, join }) => ({
      cluster: { kubernetesVersion: flags['kubernetes-version'] },
      ...(join && !init ? { join: own } : { init: own }),
    }));
    const options = { ...session, config, only, skip: flags['skip-phases'], programs: flags.programs };
    const closing = only === undefined && !options.skip?.length ? READY : '';

    // Also with --yes: what the preview finds wrong then stops the command before its first change.
    const isShown = session.dryRun || !flags.yes;
    const onEvent = (event: TkadmEvent): void => {
      const isNews = event.kind === 'info' ? !event.message.startsWith('Would wait') : !event.kind.startsWith('phase-');
      if (isShown ? isNews : event.kind === 'warning') terminal.onEvent(event);
    };
    const preview = await run(prepare, { ...options, dryRun: true, onEvent });
    if (session.dryRun) return printResult(terminal, preview);
    if (preview.changes.length > 0 && !flags.yes) {
      const lines = preview.changes.map(({ action, target, diff = '' }) => `Would ${action} ${target}\n${diff}`);
      if (terminal.isJson) terminal.note(lines.join(''));
      await requireYes(terminal, 'Make these changes?', '--yes');
    }
    const result = await run(prepare, options);
    printResult(terminal, result, `\n${result.changes.length === 0 ? 'Nothing to change. ' : ''}${closing}`.trimEnd());
  },
});
