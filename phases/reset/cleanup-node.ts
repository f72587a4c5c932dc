import { codeOf, messageOf, type Problem, TkadmError } from '../../lib/base/errors/error.js';
import { definePhase, type Phase, type PhaseContext } from '../../lib/engine/phase.js';
import {
  KUBELET_DIRECTORY,
  type KubeconfigName,
  kubeconfigPath,
  MANIFESTS_DIRECTORY,
  OWN_KUBECONFIGS_DIRECTORY,
  TMP_DIRECTORY,
} from '../../lib/model/paths.js';
import { removeRegisterService } from '../../lib/node/kubelet/register-service.js';
import { endPods } from '../../lib/node/rollout/end-pods.js';
import { stopKubelet } from '../../lib/node/rollout/kubelet-service.js';
import { RESET_RECORDS } from '../../lib/node/store/store.js';
import { removeApprover } from '../../lib/operations/approver/service.js';
import { removeRenewalTimer } from '../../lib/operations/certificates/timer.js';
import { emptyFolder, removeAroundMounts } from './empty-folder.js';
import { findLeftovers } from './leftovers.js';
import { cleanUpProcesses } from './processes.js';

const KUBECONFIGS: readonly KubeconfigName[] = [
  'admin',
  'super-admin',
  'kubelet',
  'bootstrap-kubelet',
  'controller-manager',
  'scheduler',
];

export const cleanupNode: Phase = definePhase({
  name: 'cleanup-node',
  summary: 'Stop the kubelet, remove its pods and delete the files of init or join',
  async run(context): Promise<void> {
    const { config, host, executor } = context;
    if (executor.kind === 'process') return cleanUpProcesses(context);
    await orWarn(context, "An etcd node's service may be left", () => removeRegisterService(host));
    await orWarn(context, 'The kubelet may still be running', () => stopKubelet(host));
    await orWarn(context, 'Pods may still be running', () => removePods(context));

    const problems: Problem[] = [];
    const attempt = async (step: () => Promise<unknown>): Promise<void> => {
      await step().catch((error) => {
        if (!(error instanceof TkadmError) || error.code === 'unreadable-file') throw error;
        problems.push({ message: error.message, hint: error.hint });
      });
    };
    await attempt(() => removeApprover(host));
    await attempt(() => removeRenewalTimer(host));
    await attempt(async () => problems.push(...(await clearKubeletDirectory(context))));
    // These come before the manifests and the records, which say where they are.
    for (const path of await findLeftovers(host, config.cluster.certificatesDir, Boolean(config.cluster.etcd.local)))
      await attempt(() => removeAroundMounts(context, path));
    const folders = [
      // Until it was stopped just now, etcd may have written more.
      config.cluster.etcd.local?.dataDir,
      MANIFESTS_DIRECTORY,
      config.cluster.certificatesDir,
      config.given.reset?.cleanupTmpDir ? TMP_DIRECTORY : undefined,
    ];
    for (const folder of folders) if (folder) await attempt(() => emptyFolder(context, folder));
    const own = [OWN_KUBECONFIGS_DIRECTORY, ...RESET_RECORDS.map(({ path }) => path)];
    for (const path of [...KUBECONFIGS.map((name) => kubeconfigPath(name)), ...own]) {
      await attempt(() => host.remove(path));
    }
    if (problems.length === 0) return;
    throw new TkadmError({
      code: 'reset-incomplete',
      message: 'The node was reset, except for what follows',
      hint: 'Mend that, and run the same command again.',
      problems,
    });
  },
});

/** Reset is for broken nodes too, so a dead runtime or init system does not stop it. */
async function orWarn({ report, signal }: PhaseContext, outcome: string, step: () => Promise<void>): Promise<void> {
  try {
    await step();
  } catch (error) {
    signal.throwIfAborted();
    if (codeOf(error) === 'refused-under-root') throw error;
    report.warn(`${outcome}. ${messageOf(error)}`, { hint: error instanceof TkadmError ? error.hint : undefined });
  }
}

async function removePods(context: PhaseContext): Promise<void> {
  const runtime = context.host.runtime(context.config.node.criSocket);
  await Promise.all(
    (await runtime.sandboxes()).map((sandbox) =>
      orWarn(context, `The pod ${sandbox.namespace}/${sandbox.name} is left`, () => endPods(context, [sandbox])),
    ),
  );
}

async function clearKubeletDirectory({ config, host }: PhaseContext): Promise<Problem[]> {
  const flags = config.given.reset?.unmountFlags ?? [];
  const options = { force: flags.includes('MNT_FORCE'), lazy: flags.includes('MNT_DETACH') };
  const stuck = await host.mounts.unmountBeneath(KUBELET_DIRECTORY, options);
  return (await host.mounts.emptyAround(KUBELET_DIRECTORY)).map((path) => ({
    subject: path,
    message: `still mounted (${stuck.find((mount) => mount.path === path)?.reason ?? 'it was mounted again'}), so nothing in it was deleted`,
    hint: 'Stop what uses it and unmount it, or give `unmountFlags: [MNT_DETACH]` in a ResetConfiguration.',
  }));
}
