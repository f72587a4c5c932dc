import { type Config, dumpConfig, type Preview, run } from '../../lib/index.js';
import { diffUpgrade, planUpgrade, type UpgradeResult, upgradeApply, upgradeNode } from '../../phases/index.js';
import { printerFlags, printerFor } from '../formats/printer.js';
import { defineCommand, type Invocation } from '../frame/command.js';
import { configFrom } from '../frame/config.js';
import { type FlagValues, integer, toggle } from '../frame/flags.js';
import { shared } from '../frame/shared-flags.js';
import { briefly, hasRun, printResult, warningsOnly, workflowCommand } from '../frame/workflow.js';
import { formatPlan } from './upgrade-plan.js';

/** Scripts match this line and that of `upgrade apply`, which are kubeadm's. */
const KUBELET_UPGRADED = '[upgrade/kubelet-config] The kubelet configuration for this node was successfully upgraded!';

const args = { usage: '[VERSION]', max: 1 };
const common = {
  ...shared('config', 'kubeconfig', 'ignore-preflight-errors'),
  'etcd-upgrade': toggle('Upgrade etcd too', { default: 'true' }),
};
const targetFlags = {
  'allow-experimental-upgrades': toggle('Allow an alpha, a beta or a release candidate'),
  'allow-release-candidate-upgrades': toggle('Allow a release candidate'),
  'print-config': toggle('Print the ClusterConfiguration that the upgrade uses'),
};
const nodeFlags = {
  ...common,
  ...shared('dry-run', 'output', 'patches', 'skip-phases'),
  'certificate-renewal': toggle("Renew this control plane's certificates", { default: 'true' }),
};

type Settings = NonNullable<NonNullable<Config['upgrade']>['apply']>;

function commonSettings(flags: FlagValues<typeof common>): Pick<Settings, 'etcdUpgrade' | 'ignorePreflightErrors'> {
  return { etcdUpgrade: flags['etcd-upgrade'], ignorePreflightErrors: flags['ignore-preflight-errors'] };
}

function targetSettings({ flags, args }: Invocation<typeof targetFlags>): Settings {
  return {
    kubernetesVersion: args[0] || undefined,
    allowExperimentalUpgrades: flags['allow-experimental-upgrades'],
    allowRCUpgrades: flags['allow-release-candidate-upgrades'],
    printConfig: flags['print-config'],
  };
}

function nodeSettings(flags: FlagValues<typeof nodeFlags>): Settings {
  return {
    ...commonSettings(flags),
    certificateRenewal: flags['certificate-renewal'],
    dryRun: flags['dry-run'],
    patches: { directory: flags.patches },
    skipPhases: flags['skip-phases'],
  };
}

function closingOf({ nodeName, kubernetesVersion, controlPlanesToDo }: UpgradeResult): string {
  const others = controlPlanesToDo.length > 0 ? `on ${controlPlanesToDo.join(', ')}, one at a time, and then ` : '';
  return `\n${nodeName} is set up for ${kubernetesVersion}. Now install that version's kubelet here, and restart it.
Run \`tkadm upgrade node\` ${others}on each worker that has not had it.`;
}

const plan = defineCommand({
  name: 'plan',
  summary: 'Check that the cluster can be upgraded, and show to what',
  description:
    "Without a version it asks no server, and takes the installed kubelet's or the newest that tkadm is verified with.",
  args,
  flags: { ...common, ...targetFlags, ...printerFlags },
  async run(invocation) {
    const { flags, terminal } = invocation;
    const print = await printerFor(invocation);
    const config = await configFrom(invocation, {
      upgrade: { plan: { ...commonSettings(flags), ...targetSettings(invocation) } },
    });
    const { cluster, ...found } = await planUpgrade({
      ...warningsOnly(invocation),
      config,
      kubeconfig: flags.kubeconfig,
    });
    if (config.upgrade?.plan?.printConfig)
      terminal[(flags.output ?? 'text') === 'text' ? 'print' : 'note'](dumpConfig({ cluster }));
    print({ kind: 'UpgradePlan', objects: [found], text: formatPlan(found, cluster.kubernetesVersion) });
  },
});

const diff = defineCommand({
  name: 'diff',
  summary: "Show how an upgrade would change this node's manifests",
  args,
  flags: {
    ...shared('config', 'kubeconfig'),
    'context-lines': integer('Unchanged lines to show around a change', { short: 'c', default: '3' }),
  },
  async run(invocation) {
    const { flags, args, terminal } = invocation;
    const config = await configFrom(invocation, {
      upgrade: { diff: { kubernetesVersion: args[0] || undefined, contextLines: flags['context-lines'] } },
    });
    for (const file of await diffUpgrade({ ...warningsOnly(invocation), config, kubeconfig: flags.kubeconfig }))
      terminal.write(file.diff);
  },
});

const apply = workflowCommand({
  workflow: upgradeApply,
  description: 'If a component does not come up, the old ones are put back. It is safe to run again.',
  args,
  aliases: { 'upload-config': ['uploadconfig'] },
  flags: {
    ...nodeFlags,
    ...targetFlags,
    force: toggle('Do not ask, and go on despite old kubelets, a prerelease or an older patch version', { short: 'f' }),
    yes: toggle('Do not ask first', { short: 'y' }),
  },
  async run(invocation, only) {
    const { flags, session, terminal } = invocation;
    const settings = { ...nodeSettings(flags), ...targetSettings(invocation), forceUpgrade: flags.force };
    const config = await configFrom(invocation, { upgrade: { apply: settings } });
    const { forceUpgrade, printConfig } = config.upgrade?.apply ?? {};
    const asks = !flags.yes && !forceUpgrade && (only === undefined || only === 'preflight');
    let owesConfig = printConfig;
    const showConfig = ({ cluster }: UpgradeResult): void => {
      if (owesConfig) terminal[terminal.isJson ? 'note' : 'print'](dumpConfig({ cluster }));
      owesConfig = false;
    };
    const confirm = (preview: Preview<UpgradeResult>): boolean | Promise<boolean> => {
      if (preview.result) showConfig(preview.result);
      return !asks || terminal.confirm(preview.question);
    };
    const result = await run(upgradeApply, {
      ...(session.dryRun ? session : briefly(invocation, false)),
      config,
      only,
      kubeconfig: flags.kubeconfig,
      confirm: asks || printConfig ? confirm : undefined,
    });
    showConfig(result);
    const success = `[upgrade] SUCCESS! A control plane node of your cluster was upgraded to "${result.kubernetesVersion}".`;
    printResult(terminal, result, only === undefined ? `\n${success}\n${closingOf(result)}` : undefined);
  },
});

const node = workflowCommand({
  workflow: upgradeNode,
  description: 'Run it after `upgrade apply`, on each other control plane in turn and then on each worker.',
  flags: nodeFlags,
  async run(invocation, only) {
    const { flags, session, terminal } = invocation;
    const config = await configFrom(invocation, { upgrade: { node: nodeSettings(flags) } });
    const result = await run(upgradeNode, { ...session, config, only, kubeconfig: flags.kubeconfig });
    const lines = [hasRun(result, 'kubelet-config') && KUBELET_UPGRADED, only === undefined && closingOf(result)];
    printResult(terminal, result, lines.filter(Boolean).join('\n'));
  },
});

export const command = defineCommand({
  children: [
    { name: 'apply', summary: 'Upgrade the first control plane, and store the new version', ...apply },
    diff,
    { name: 'node', summary: 'Upgrade another control plane, or a worker', ...node },
    plan,
  ],
});
