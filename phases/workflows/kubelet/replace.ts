import { messageOf, TkadmError } from '../../../lib/base/errors/error.js';
import type { Phase, PhaseContext } from '../../../lib/engine/phase.js';
import type { Step } from '../../../lib/model/steps.js';
import { installedKubeletVersion, runningKubeletVersion } from '../../../lib/node/kubelet/version.js';
import { findInstallation } from '../../../lib/node/prepare/kubelet/installation.js';
import { fits, type Installer } from '../../../lib/node/prepare/kubelet/installer.js';
import { verify } from '../../../lib/node/prepare/system.js';
import { outlastingOldPods } from '../../../lib/node/rollout/renamed-pods.js';
import { takeSteps } from '../../../lib/node/rollout/rollout.js';
import { inTurn, type Turn, until } from '../../../lib/node/rollout/turn.js';
import { type Journal, readJournal } from '../../../lib/node/store/journal.js';

const RESTART: readonly Step[] = [{ name: 'kubelet', files: [] }];

/** Whether a stopped rollout did no more than restart the kubelet, which this phase does again. */
export function isKubeletRestart({ steps }: Journal): boolean {
  return steps.every(({ name, files }) => name === 'kubelet' && files.length === 0);
}

export const replace: Phase = {
  name: 'replace-kubelet',
  summary: 'Install the new kubelet, and restart it',
  async run(context): Promise<void> {
    const { config, host } = context;
    const wanted = config.cluster.kubernetesVersion;
    const { installer, isRight } = await findInstallation(host, wanted);
    if (!isRight) await installer.fetch(context, wanted);
    else {
      await installer.settle?.(context);
      if (await isDone(context, installer)) return;
    }
    // A package's script may restart the kubelet, so the installation waits for this node's turn too.
    await inTurn(context, {}, (turn) =>
      outlastingOldPods(until(turn.stop, context), async () => {
        if (!isRight) await install({ ...context, signal: turn.stop }, installer);
        try {
          await takeSteps(context, turn, RESTART);
        } catch (cause) {
          if (cause === turn.stop.reason || !(await installer.previous?.exists())) throw cause;
          throw await putBack(context, turn, installer, cause);
        }
        await installer.previous?.discard();
      }),
    );
    await verify(host, `the kubelet to be ${wanted}`, async () => {
      const running = await runningKubeletVersion(host);
      if (running && !fits(running, wanted)) throw stillOld('The kubelet that its service starts', running, wanted);
    });
  },
};

/** A run that was killed may have started the new kubelet without seeing it come up. */
async function isDone({ config, host }: PhaseContext, { previous }: Installer): Promise<boolean> {
  if ((await previous?.exists()) || (await readJournal(host))) return false;
  return fits(await runningKubeletVersion(host), config.cluster.kubernetesVersion);
}

async function install(context: PhaseContext, installer: Installer): Promise<void> {
  const { config, host } = context;
  const wanted = config.cluster.kubernetesVersion;
  await installer.install(context, wanted);
  await installer.settle?.(context);
  await verify(host, `the kubelet on disk to be ${wanted}`, async () => {
    const found = await installedKubeletVersion(host);
    if (!fits(found, wanted)) throw stillOld('The kubelet that was installed', found, wanted);
  });
}

/** Returns the error that says why the old kubelet is back. It is seen through even in a run that was told to stop. */
async function putBack(
  context: PhaseContext,
  turn: Turn,
  { previous }: Installer,
  cause: unknown,
): Promise<TkadmError> {
  context.report.info(`Going back: ${messageOf(cause)}`);
  await previous?.putBack();
  try {
    await takeSteps(context, { ...turn, stop: new AbortController().signal }, RESTART);
  } catch (again) {
    const message = `${messageOf(cause)}. The old kubelet is back, but that did not help: ${messageOf(again)}`;
    return new TkadmError({
      code: 'rollback-failed',
      message,
      hint: 'Run `tkadm status` to see what is wrong.',
      cause,
    });
  }
  const failed = cause instanceof TkadmError ? cause : undefined;
  const message = `${messageOf(cause)}. The old kubelet was put back`;
  return new TkadmError({ ...failed, code: failed?.code ?? 'rollout-failed', message, cause });
}

function stillOld(subject: string, found: string | undefined, wanted: string): TkadmError {
  return new TkadmError({
    code: 'wrong-kubelet',
    message: `${subject} ${found ? `is ${found}, not ${wanted}` : 'does not run on this host'}`,
    hint: `Put the kubelet of ${wanted} where \`systemctl cat kubelet\` starts it, and run the same command again.`,
  });
}
