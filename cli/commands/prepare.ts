import { run } from '../../lib/index.js';
import { prepare } from '../../phases/index.js';
import { configFrom } from '../frame/config.js';
import { text, toggle } from '../frame/flags.js';
import { shared } from '../frame/shared-flags.js';
import { asking, briefly, printResult, workflowCommand } from '../frame/workflow.js';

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
    const { flags, terminal } = invocation;
    const own = { nodeRegistration: { criSocket: flags['cri-socket'] } };
    const config = await configFrom(invocation, ({ init, join }) => ({
      cluster: { kubernetesVersion: flags['kubernetes-version'] },
      ...(join && !init ? { join: own } : { init: own }),
    }));
    const { yes, programs, 'skip-phases': skip } = flags;
    // With --yes there is still a preview, so that what it finds wrong stops the command before its first change.
    const confirm = asking(terminal, yes);
    const result = await run(prepare, { ...briefly(invocation, !yes), config, only, skip, programs, confirm });
    const closing = only === undefined && !skip?.length ? READY : '';
    printResult(terminal, result, `\n${result.changes.length === 0 ? 'Nothing to change. ' : ''}${closing}`.trimEnd());
  },
});
