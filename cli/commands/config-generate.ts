import { createPlan, createPlanSecrets, type PlanHost, writePlan } from '../../phases/index.js';
import { defineCommand } from '../frame/command.js';
import { configFrom } from '../frame/config.js';
import { duration, pairs, text } from '../frame/flags.js';
import { shared, unusedKubeconfig } from '../frame/shared-flags.js';
import { usageError } from '../frame/usage.js';
import { initFlags, initOverrides } from './init-flags.js';

function hostsOf(given: readonly { name: string; value: string }[] = []): PlanHost[] {
  return given.map(({ name, value }) => ({ name, address: value }));
}

export const generate = defineCommand({
  name: 'generate',
  summary: "Plan a whole cluster, and write each node's config file",
  flags: {
    ...unusedKubeconfig,
    ...shared('config', 'kubernetes-version'),
    'control-plane-endpoint': initFlags['control-plane-endpoint'],
    'pod-network-cidr': initFlags['pod-network-cidr'],
    'service-cidr': text('The range of Service addresses', { default: '10.96.0.0/12, or fd00:10:96::/112' }),
    'service-dns-domain': initFlags['service-dns-domain'],
    'control-plane': pairs('The control planes, as NAME=IP; or list all nodes in an Inventory in --config'),
    etcd: pairs('Nodes that run only etcd, as NAME=IP; without any, the control planes run it'),
    worker: pairs('The workers, as NAME=IP'),
    'found-within': duration('How long from now the first node may found the cluster', { default: '24h' }),
    'out-dir': text('The folder for the files and the certificate key'),
  },
  async run(invocation) {
    const { flags, session, terminal } = invocation;
    const directory = flags['out-dir'];
    if (directory === undefined) throw usageError('config generate needs --out-dir DIR');
    const config = await configFrom(invocation, { cluster: initOverrides(flags).cluster });
    const plan = createPlan({
      config,
      secrets: await createPlanSecrets({ config }),
      controlPlanes: hostsOf(flags['control-plane']),
      etcdNodes: hostsOf(flags.etcd),
      workers: hostsOf(flags.worker),
      foundWithin: flags['found-within'],
    });
    for (const warning of plan.warnings) terminal.warn(warning);
    terminal.print((await writePlan({ ...session, plan, directory })).join('\n'));
    terminal.note(
      [
        'Copy each file to its node, and run as root, in any order:',
        '  on control planes and etcd nodes:  tkadm init --config NAME.yaml --certificate-key-file certificate-key',
        '  on workers:                        tkadm join --config NAME.yaml',
      ].join('\n'),
    );
  },
});
