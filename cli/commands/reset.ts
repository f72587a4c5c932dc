import { run } from '../../lib/index.js';
import { reset } from '../../phases/index.js';
import { configFrom } from '../frame/config.js';
import { toggle } from '../frame/flags.js';
import { shared } from '../frame/shared-flags.js';
import { asking, printResult, workflowCommand } from '../frame/workflow.js';
import { executorFlags, executorFrom } from './executor-flags.js';

const CLOSING = `
This node has been reset. These are still there, should you want them gone too:
  its Node in the cluster (kubectl delete node NAME, from a control plane)
  the network plugin's files in /etc/cni/net.d, and its interfaces
  kube-proxy's iptables, nftables or IPVS rules
  copies of kubeconfigs, such as ~/.kube/config`;

export const command = workflowCommand({
  workflow: reset,
  description: "It deletes this node's keys, kubeconfigs, pods and etcd data, and never what is in a mounted volume.",
  aliases: { preflight: ['pre-flight'], 'cleanup-node': ['cleanupnode'] },
  flags: {
    ...shared('cert-dir', 'config', 'cri-socket', 'dry-run', 'ignore-preflight-errors'),
    ...shared('kubeconfig', 'output', 'skip-phases'),
    ...executorFlags,
    'cleanup-tmp-dir': toggle('Also empty /etc/kubernetes/tmp'),
    force: toggle('Do not ask first', { short: 'f' }),
  },
  async run(invocation, only) {
    const { flags, session, terminal } = invocation;
    const executor = executorFrom(flags);
    const config = await configFrom(invocation, {
      reset: {
        certificatesDir: flags['cert-dir'],
        cleanupTmpDir: flags['cleanup-tmp-dir'],
        criSocket: flags['cri-socket'],
        dryRun: flags['dry-run'],
        force: flags.force,
        ignorePreflightErrors: flags['ignore-preflight-errors'],
        skipPhases: flags['skip-phases'],
      },
    });
    const confirm = asking(terminal);
    const result = await run(reset, { ...session, config, only, executor, kubeconfig: flags.kubeconfig, confirm });
    printResult(terminal, result, only === undefined && !executor ? CLOSING : undefined);
  },
});
