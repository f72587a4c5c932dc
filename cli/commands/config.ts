import { kubeletConfig, kubeProxyConfig } from '../../componentconfigs/index.js';
import {
  type Config,
  configJsonSchema,
  defaultConfig,
  dumpConfig,
  exportConfig,
  migrateConfigFile,
  resolveConfig,
  validateConfig,
} from '../../lib/index.js';
import { type Command, defineCommand } from '../frame/command.js';
import { configAt } from '../frame/config.js';
import { type FlagValues, type globalFlags, list, text, toggle } from '../frame/flags.js';
import { hostOf } from '../frame/host.js';
import { shared, unusedKubeconfig } from '../frame/shared-flags.js';
import { quoted, usageError } from '../frame/usage.js';
import { warningsOnly } from '../frame/workflow.js';
import { generate } from './config-generate.js';
import { images } from './config-images.js';
import { deviceAt, writeToDevice } from './config-output.js';

const experimental = { 'allow-experimental-api': toggle('Changes nothing, as no version of the API is experimental') };
const COMPONENT_KINDS = ['KubeletConfiguration', 'KubeProxyConfiguration'];

/** The documents of these kinds, in their order, each as a config of its own. */
function componentDefaults(config: Config, kinds: readonly string[]): Config[] {
  return kinds.map((kind) => {
    const resolved = resolveConfig({ config, hostname: 'node' });
    if (kind === 'KubeletConfiguration') return { kubelet: kubeletConfig.resolve(resolved) };
    if (kind === 'KubeProxyConfiguration') return { kubeProxy: kubeProxyConfig.resolve(resolved) };
    throw usageError(`Unknown component config ${quoted(kind)}`, `Use ${COMPONENT_KINDS.join(' or ')}.`);
  });
}

function printDefaults(command: 'init' | 'join' | 'reset' | 'upgrade'): Command {
  const components = list(`More documents to print: ${COMPONENT_KINDS.join(', ')}`);
  const flags: typeof unusedKubeconfig & { 'component-configs'?: typeof components } = {
    ...unusedKubeconfig,
    ...(command === 'init' && { 'component-configs': components }),
  };
  return defineCommand({
    name: `${command}-defaults`,
    summary: `Print a config for ${command}, with its defaults and with examples where a value must be chosen`,
    flags,
    async run({ flags: given, session, terminal }) {
      const { hostname } = await hostOf(session).facts();
      const config = defaultConfig({ command, hostname: command === 'join' ? hostname : undefined });
      const kinds = new Set([given['component-configs'] ?? []].flat());
      terminal.write([config, ...componentDefaults(config, [...kinds])].map(dumpConfig).join('---\n'));
    },
  });
}

const print: Command = {
  name: 'print',
  summary: 'Print a config to start from',
  flags: unusedKubeconfig,
  children: (['init', 'join', 'reset', 'upgrade'] as const).map(printDefaults),
};

const validate = defineCommand({
  name: 'validate',
  summary: 'Check a config file, and report every problem in it',
  flags: {
    ...unusedKubeconfig,
    ...experimental,
    'allow-deprecated-api': toggle('Changes nothing, as v1beta3 is always read, with a warning'),
    config: text('The file to check'),
  },
  async run(invocation) {
    const { flags, terminal } = invocation;
    if (flags.config === undefined) throw usageError('config validate needs --config FILE');
    for (const warning of validateConfig(await configAt(flags.config, invocation, true))) terminal.warn(warning);
    terminal.print('ok');
  },
});

const migrate = defineCommand({
  name: 'migrate',
  summary: 'Convert a config file to v1beta4',
  flags: {
    ...unusedKubeconfig,
    ...experimental,
    'old-config': text('The file to convert, in v1beta2 or later'),
    'new-config': text('The file to write', { default: 'stdout' }),
  },
  async run(invocation) {
    const { flags, session, terminal } = invocation;
    const { 'old-config': file, 'new-config': path } = flags;
    if (file === undefined) throw usageError('config migrate needs --old-config FILE');
    const { rootfs } = flags as FlagValues<typeof globalFlags>;
    const device = path && (await deviceAt(path, rootfs, session));
    const { yaml, warnings } = await migrateConfigFile({ ...session, file, newFile: device ? undefined : path });
    for (const warning of warnings) terminal.warn(warning);
    if (device) await writeToDevice(device, yaml, session.signal);
    if (path === undefined) terminal.write(yaml);
  },
});

const exporting = defineCommand({
  name: 'export',
  summary: "Print the config that describes this node's cluster as it runs, with what was edited by hand",
  flags: shared('kubeconfig'),
  async run(invocation) {
    const config = await exportConfig({ ...warningsOnly(invocation), kubeconfig: invocation.flags.kubeconfig });
    invocation.terminal.write(dumpConfig(config));
  },
});

const schema = defineCommand({
  name: 'schema',
  summary: 'Print the JSON Schema of config files, for editors',
  flags: unusedKubeconfig,
  run: ({ terminal }) => terminal.print(JSON.stringify(configJsonSchema(), null, 2)),
});

export const command = defineCommand({
  flags: unusedKubeconfig,
  children: [exporting, generate, images, migrate, print, schema, validate],
});
