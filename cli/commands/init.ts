import { dumpYaml } from '../../lib/base/yaml/dump.js';
import { type Config, run } from '../../lib/index.js';
import { addonObjects, init } from '../../phases/index.js';
import type { Invocation } from '../frame/command.js';
import { configFrom } from '../frame/config.js';
import { readNamedFile } from '../frame/host.js';
import { usageError } from '../frame/usage.js';
import { printResult, withoutProgress, workflowCommand } from '../frame/workflow.js';
import { executorFrom } from './executor-flags.js';
import { asPrinted, closingOf, closingOfProcesses, closingOfUpload } from './init-closing.js';
import { initFlags, initOverrides } from './init-flags.js';

async function printManifest({ session, terminal }: Invocation, config: Config, only?: string): Promise<void> {
  const objects = await addonObjects({
    ...session,
    config,
    addon: only === 'addon/coredns' ? 'coredns' : 'kube-proxy',
    onEvent: (event) => event.kind === 'warning' && terminal.warn(event),
  });
  if (terminal.isJson) terminal.print(JSON.stringify({ apiVersion: 'v1', kind: 'List', items: objects }, null, 2));
  else terminal.write(objects.map((object) => `---\n${dumpYaml(object)}`).join(''));
}

async function keyFrom({ flags, session }: Invocation<typeof initFlags>): Promise<string | undefined> {
  const { 'certificate-key': key, 'certificate-key-file': path } = flags;
  if (path === undefined) return key;
  if (key !== undefined) throw usageError('Give --certificate-key or --certificate-key-file, not both');
  const text = (await readNamedFile(path, session))?.toString().trim();
  if (text) return text;
  throw usageError('The file of --certificate-key-file is missing or empty', 'Check its path.');
}

export const command = workflowCommand({
  workflow: init,
  description: 'It is safe to run again: it goes on from where it stopped, or changes nothing.',
  flags: initFlags,
  aliases: { 'bootstrap-token': ['bootstraptoken'], 'upload-config': ['uploadconfig'] },
  async run(invocation, only) {
    const { flags, session, terminal } = invocation;
    const executor = executorFrom(flags);
    const config = await configFrom(
      invocation,
      initOverrides({ ...flags, 'certificate-key': await keyFrom(invocation) }),
    );
    if (flags['print-manifest']) return printManifest(invocation, config, only);
    const onlyUploads = only === 'upload-certs' && flags['upload-certs'] && !config.init?.dryRun;
    const result = await run(init, {
      ...(onlyUploads ? withoutProgress(invocation) : session),
      config,
      only,
      executor,
      kubeconfig: flags.kubeconfig,
      kubeconfigDirectory: flags['kubeconfig-dir'],
      uploadCerts: flags['upload-certs'],
    });
    const shown = asPrinted(result, {
      token: result.dryRun || flags['skip-token-print'] === true,
      certificateKey: result.dryRun || flags['skip-certificate-key-print'] === true,
    });
    if (onlyUploads) return printResult(terminal, shown, closingOfUpload(shown));
    printResult(
      terminal,
      shown,
      executor && only === undefined ? closingOfProcesses(shown, executor) : closingOf(shown),
    );
  },
});
