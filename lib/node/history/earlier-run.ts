import { codeOf, type Problem, TkadmError } from '../../base/errors/error.js';
import type { PrepareContext, Prepared } from '../../engine/workflow.js';
import type { Config } from '../../model/config/config.js';
import type { ObservedNode } from '../observe/observe.js';
import { differences, type Settings } from '../store/settings.js';
import type { NodeState } from '../store/state.js';
import { STATE_FILE } from '../store/state.js';

/** What an earlier run of this workflow left, if this is a whole run. A dry run without root cannot know. */
export function earlierRun(
  { given, isWhole, options, report }: PrepareContext,
  observed: ObservedNode,
  workflow: NodeState['workflow'],
): NodeState | undefined {
  if (!isWhole) return undefined;
  const state = recordOf(observed);
  if (observed.damage.has(STATE_FILE)) report.warn('Without root, tkadm cannot tell whether it has run here before');
  if (state?.workflow !== workflow) return undefined;
  return options.executor ? { ...state, settings: withVersionsAtHand(state.settings, given) } : state;
}

/** The node's record. A damaged one is an error, unless all that is wrong is that only root may read it. */
export function recordOf({ run, damage }: ObservedNode): NodeState | undefined {
  const error = damage.get(STATE_FILE);
  if (error && !isOnlyForRoot(error)) throw error;
  return run;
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

/** Says how this run stands to an earlier one, or refuses to go on from it. */
export function continueFrom(
  earlier: NodeState | undefined,
  run: Pick<NodeState, 'workflow' | 'settings'>,
): Pick<Prepared, 'history' | 'settled'> {
  if (earlier?.status === 'finished') {
    const problems = differences(earlier.settings, run.settings);
    if (problems.length > 0)
      throw alreadySetUp(`${run.workflow} has finished on this node with another config`, problems);
    return { history: 'finished', settled: earlier.phases };
  }
  // It holds the cluster's keys by now, and perhaps a place in etcd.
  if (earlier?.settings.role === '"control-plane"' && run.settings.role === '"worker"')
    throw alreadySetUp('an unfinished join has begun to make this node a control plane, so it cannot be a worker');
  return { history: earlier ? 'unfinished' : 'none' };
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
export function unlessUnreadable<T>(reading: Promise<T>): Promise<T | undefined> {
  return reading.catch((error: unknown) => {
    if (!isOnlyForRoot(error)) throw error;
    return undefined;
  });
}

function isOnlyForRoot(error: unknown): boolean {
  return error instanceof TkadmError && error.code === 'unreadable-file' && codeOf(error.cause) === 'EACCES';
}
