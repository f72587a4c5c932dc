import { run } from '../../lib/index.js';
import { join } from '../../phases/index.js';
import { configFrom } from '../frame/config.js';
import { printResult, workflowCommand } from '../frame/workflow.js';
import { CONTROL_PLANE_FLAGS, joinFlags, joinOverrides } from './join-flags.js';

export const command = workflowCommand({
  workflow: join,
  description: [
    'The cluster is found by its address, a token and a pin of its CA, or else by --discovery-file.',
    '`tkadm token create --print-join-command` on a control plane prints the whole command.',
    'On a node that has joined, `tkadm join` alone checks and repairs it.',
  ].join('\n'),
  args: { usage: '[HOST:PORT]', max: 1 },
  flags: joinFlags,
  async run(invocation, only) {
    const { flags, args, session, terminal } = invocation;
    let isControlPlane = false;
    const merged = await configFrom(invocation, (file) => {
      isControlPlane = flags['control-plane'] ?? file.join?.controlPlane !== undefined;
      return joinOverrides(flags, args[0] || undefined, file);
    });
    for (const name of isControlPlane ? [] : CONTROL_PLANE_FLAGS) {
      if (flags[name] !== undefined) terminal.warn({ message: `--${name} has no effect without --control-plane` });
    }
    // The section makes the role by being there, even when it is empty.
    const controlPlane = isControlPlane ? { ...merged.join?.controlPlane } : undefined;
    const config = { ...merged, join: { ...merged.join, controlPlane } };
    const result = await run(join, { ...session, config, only });
    // Scripts match the first line, which is kubeadm's.
    const role = result.role === 'worker' ? '' : ' and a new control plane instance was created';
    const closing = `\nThis node has joined the cluster${role}:\n* It is ${result.nodeName} at ${result.server}.`;
    printResult(terminal, result, only === undefined ? closing : undefined);
  },
});
