import { type Config, listImages, pullImages } from '../../lib/index.js';
import { printerFlags, printerFor } from '../formats/printer.js';
import { type Command, defineCommand, type Invocation } from '../frame/command.js';
import { configFrom } from '../frame/config.js';
import { shared, unusedKubeconfig } from '../frame/shared-flags.js';
import { withoutProgress } from '../frame/workflow.js';

const common = { ...unusedKubeconfig, ...shared('config', 'feature-gates', 'image-repository', 'kubernetes-version') };

function imagesConfig(invocation: Invocation<typeof common>, criSocket?: string): Promise<Config> {
  const { flags } = invocation;
  return configFrom(invocation, {
    init: { nodeRegistration: { criSocket } },
    cluster: {
      featureGates: flags['feature-gates'],
      imageRepository: flags['image-repository'],
      kubernetesVersion: flags['kubernetes-version'],
    },
  });
}

const list = defineCommand({
  name: 'list',
  summary: 'Print the images that a control plane needs',
  flags: { ...common, ...printerFlags },
  async run(invocation) {
    const print = await printerFor(invocation);
    const names = await listImages({ ...invocation.session, config: await imagesConfig(invocation) });
    print({ kind: 'Images', objects: [{ images: names }], text: names.join('\n') });
  },
});

const pull = defineCommand({
  name: 'pull',
  summary: 'Pull the images that a control plane needs',
  flags: { ...common, ...shared('cri-socket') },
  async run(invocation) {
    const { flags, terminal } = invocation;
    const session = withoutProgress(invocation);
    await pullImages({
      ...session,
      config: await imagesConfig(invocation, flags['cri-socket']),
      onEvent(event) {
        session.onEvent?.(event);
        if (event.kind === 'info') terminal.note(event.message);
        if (event.kind === 'change') terminal.print(`[config/images] Pulled ${event.target.replace(/^pull /, '')}`);
      },
    });
  },
});

export const images: Command = {
  name: 'images',
  summary: 'List or pull container images',
  flags: unusedKubeconfig,
  children: [list, pull],
};
