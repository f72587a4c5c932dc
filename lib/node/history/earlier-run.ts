import { codeOf, type Problem, TkadmError } from '../../base/errors/error.js';
import type { PrepareContext, Prepared } from '../../engine/workflow.js';
import type { Config } from '../../model/config/config.js';
import type { Patch } from '../../model/patches/patch.js';
import { caPins } from '../../model/pki/pins.js';
import { rememberPatches } from '../store/patches.js';
import { differences, type Settings } from '../store/settings.js';
import { type NodeState, readState, writeState } from '../store/state.js';

/** What an earlier run of this workflow left, if this is a whole run. A dry run without root cannot know. */
export async function earlierRun(
  { given, host, isWhole, options, report }: PrepareContext,
  workflow: NodeState['workflow'],
): Promise<NodeState | undefined> {
  if (!isWhole) return undefined;
  const state = await unlessUnreadable(readState(host), () =>
    report.warn('Without root, tkadm cannot tell whether it has run here before'),
  );
  if (state?.workflow !== workflow) return undefined;
  return options.executor ? { ...state, settings: withVersionsAtHand(state.settings, given) } : state;
}

/** Processes have the versions of the programs at hand, and updating those is no change of config. */
function withVersionsAtHand(settings: Readonly<Settings>, { cluster }: Config): Settings {
  const minorOf = (version = ''): string | undefined => /\d+\.\d+/.exec(version)?.[0];
  const [kubernetes, etcd] = [cluster?.kubernetesVersion, cluster?.etcd?.local?.imageTag];
  const updated = { ...settings };
  if (minorOf(kubernetes) === minorOf(settings.kubernetesVersion))
    updated.kubernetesVersion = JSON.stringify(kubernetes);
  if (etcd) updated['etcd.local.imageTag'] = JSON.stringify(etcd);
  return updated;
}

/** Carries on from an earlier run, or refuses to, and keeps the record of this one. */
export function continueFrom(
  earlier: NodeState | undefined,
  run: Pick<NodeState, 'workflow' | 'found' | 'settings' | 'discovery'> & {
    readonly caPath: string;
    readonly patches: readonly Patch[];
  },
): Pick<Prepared, 'history' | 'settled' | 'beforeFirstWrite' | 'finish'> {
  const { caPath, patches, ...record } = run;
  if (earlier?.status === 'finished') {
    const problems = differences(earlier.settings, run.settings);
    if (problems.length > 0)
      throw alreadySetUp(`${run.workflow} has finished on this node with another config`, problems);
    return {
      history: 'finished',
      settled: earlier.phases,
      finish: ({ host }, done) => writeState(host, { ...earlier, phases: [...new Set([...earlier.phases, ...done])] }),
    };
  }
  // It holds the cluster's keys by now, and perhaps a place in etcd.
  if (earlier?.settings.role === '"control-plane"' && run.settings.role === '"worker"')
    throw alreadySetUp('an unfinished join has begun to make this node a control plane, so it cannot be a worker');
  return {
    history: earlier ? 'unfinished' : 'none',
    beforeFirstWrite: ({ host }) => writeState(host, { ...record, status: 'unfinished', phases: [] }),
    async finish({ host }, done): Promise<void> {
      // A run that stopped short of the kubelet only laid out files, which the next may still correct.
      if (!done.some((path) => /^(wait-control-plane|kubelet-wait-bootstrap|kubelet-finalize)$/.test(path))) return;
      await rememberPatches(host, patches);
      const pem = await host.readText(caPath);
      const ca = pem === undefined ? undefined : { path: caPath, pins: caPins(pem) };
      await writeState(host, { ...record, status: 'finished', phases: done, ca });
    },
  };
}

export function alreadySetUp(why: string, problems: readonly Problem[] = []): TkadmError {
  return new TkadmError({
    code: 'already-set-up',
    message: `Nothing was changed: ${why}`,
    problems,
    hint: 'To see how this node is doing, run `tkadm status`. To change its cluster, `tkadm apply --config FILE` or `tkadm upgrade`. To start over and lose its data, `tkadm reset`.',
  });
}

/** For what only root may read. A run that needs root says so in preflight. */
export async function unlessUnreadable<T>(reading: Promise<T>, onUnreadable?: () => void): Promise<T | undefined> {
  try {
    return await reading;
  } catch (error) {
    if (!(error instanceof TkadmError && error.code === 'unreadable-file' && codeOf(error.cause) === 'EACCES'))
      throw error;
    onUnreadable?.();
    return undefined;
  }
}
