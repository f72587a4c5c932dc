import type { V1Pod } from '@kubernetes/client-node';
import { codeOf } from '../../base/errors/error.js';
import { stopwatch } from '../../base/time/clock.js';
import { NotYet } from '../../base/time/retry.js';
import { catalogEntry } from '../../model/components/catalog.js';
import type { Container } from '../../ports/cri/runtime.js';
import { cannotStart, keepsMissingPeer } from '../../ports/executor/blame.js';
import type { Health } from '../../ports/executor/health.js';
import { containerLogLines, type LogVerdict, verdictOf } from '../../ports/executor/log-lines.js';
import { requireDecryption } from './decryption.js';
import { everySecond } from './every-second.js';
import type { DiagnosisContext, NodeOnHost } from './kubelet.js';
import { lostCgroupRace, whyUnstarted } from './unstarted.js';

/** A static pod that is not healthy yet. */
export interface AilingPod {
  readonly name: string;
  readonly pod: V1Pod;
  /** What its probe says. */
  readonly health: Health;
}

interface Crash extends LogVerdict {
  /** In milliseconds. It is 0 for a container that the runtime could not start, or that ran out of memory. */
  readonly ranFor: number;
}

export const SYSTEM_PODS = { 'io.kubernetes.pod.namespace': 'kube-system' };

/** A problem that could go away by itself is reported only after this long. */
const SETTLING = 10_000;
/** The kubelet's next try after a first crash is at most this far away. It pauses longer only after repeated ones. */
const FIRST_BACK_OFF = 15_000;
/** A program that ran this long did start. On a starved host it then gives up on a slow peer, and is tried again. */
const LONGEST_FAILED_START = 8_000;
const KILLED = 137;

export interface StaticPodWatch {
  /**
   * Call it all through a wait, with the unhealthy pods, each listed after those that it needs. It throws an error once
   * one of them cannot start, and a {@link NotYet} for a cause that may go away. Otherwise it returns what is wrong for
   * now, if anything.
   */
  look(ailing: readonly AilingPod[]): Promise<string | undefined>;
  /** Whether the last look found a back-off that a restart of the kubelet should end. It is true once for each. */
  takeWakeRequest(): boolean;
}

/**
 * @param isFresh this run has just started the kubelet, so older containers do not count and a restart may be asked for
 * @param ownSince by the host's clock, if containers that exist already may be this run's
 */
export async function watchStaticPods(
  context: DiagnosisContext,
  isFresh: boolean,
  ownSince?: number,
): Promise<StaticPodWatch> {
  const { config, host, clock } = context;
  const runtime = host.runtime(config.node.criSocket);
  const containers = (): Promise<Container[]> => runtime.containers(SYSTEM_PODS).catch(unlessRuntimeIsDown);
  const atStart = isFresh ? (await containers()).filter(({ createdAt }) => !ownSince || createdAt < ownSince) : [];
  const earlier = new Set(atStart.map(({ id }) => id));
  const stillRunning = new Set(atStart.filter(({ state }) => state !== 'exited').map(({ id }) => id));
  const waited = stopwatch(clock);
  const lastCrashes = new Map<string, Crash>();
  const firstCrashes = new Map<string, { id: string; at: number }>();
  const firstStarts = new Map<string, number>();
  const excused = new Set<string>();
  let beforeRetry: ReadonlySet<string> | undefined;
  let wantsWake = false;
  let mayRetryRace = isFresh;

  /** A container that was starting when the wait began may be from an older manifest. Its crash must not delay the new one. */
  async function retryIfRefused(old: Container | undefined): Promise<void> {
    if (old?.state !== 'exited' || !stillRunning.delete(old.id)) return;
    if ((await readCrash(context, old))?.kind === 'bad-flag') wantsWake = true;
  }

  /** It waits until the other pods run, since a kubelet that stops while it starts a container leaves that half made. */
  async function retryLostRace(ailing: readonly AilingPod[], listed: readonly Container[]): Promise<void> {
    if (!mayRetryRace || waited() > SETTLING || listed.some(({ state }) => state === 'created')) return;
    const unstarted = ailing.map(({ name }) => name).filter((name) => !newestContainer(listed, name, config.node.name));
    if (unstarted.length === 0 || !(await lostCgroupRace(context, unstarted))) return;
    mayRetryRace = false;
    wantsWake = true;
  }

  /** For a kubelet that this run did not start. Attempt numbers do not help there, since they count over the pod's life. */
  function keepsCrashing(name: string, { id }: Container): boolean {
    if (excused.has(id)) return false;
    const first = firstCrashes.get(name) ?? { id, at: waited() };
    firstCrashes.set(name, first);
    return first.id === id ? waited() - first.at > FIRST_BACK_OFF : waited() > SETTLING;
  }

  /** The kubelet may take that long by itself, as when it first waits for an API server that has no etcd. */
  function crashedAgainLater(name: string, { createdAt }: Container): boolean {
    const first = firstStarts.get(name) ?? createdAt;
    firstStarts.set(name, first);
    return createdAt - first >= SETTLING;
  }

  async function look(ailing: readonly AilingPod[]): Promise<string | undefined> {
    const listed = await containers();
    await retryLostRace(ailing, listed);
    const all = listed.filter(({ id }) => !earlier.has(id));
    let reason: string | undefined;
    let passing: NotYet | undefined;
    for (const [place, { name, pod, health }] of ailing.entries()) {
      const newest = newestContainer(all, name, config.node.name);
      if (!newest) await retryIfRefused(newestContainer(listed, name, config.node.name));
      if (newest?.state === 'running') await requireDecryption(context, newest, () => true);
      const failure = newest || waited() < SETTLING ? undefined : await whyUnstarted(context, name, pod);
      // A cause that may go away must not hide one of a later pod that will not.
      if (failure instanceof NotYet) passing ??= failure;
      else if (failure) throw failure;
      const crash = newest?.state === 'exited' ? await readCrash(context, newest, Number.POSITIVE_INFINITY) : undefined;
      if (crash) lastCrashes.set(name, crash);
      if (!newest || !crash || crash.ranFor > LONGEST_FAILED_START) {
        // It is still the reason while the next try runs, since the wait may end then.
        const last = lastCrashes.get(name);
        if (last && !needsEarlier(ailing, place))
          reason ??= `${name}: ${health}, and it last exited with: ${last.line}`;
        continue;
      }
      if (crash.kind === 'bad-flag') throw await cannotStart(host, config, name, crash);
      // A crash is excused while a component that this one depends on is down.
      if ((crash.kind === 'crash' || crash.kind === 'no-answer') && needsEarlier(ailing, place)) {
        excused.add(newest.id);
        continue;
      }
      if (crash.kind === 'no-answer') {
        passing ??= keepsMissingPeer(name, crash);
        continue;
      }
      const isConfirmed = isFresh
        ? crashedAgainLater(name, newest) || (beforeRetry !== undefined && !beforeRetry.has(newest.id))
        : keepsCrashing(name, newest);
      if (isConfirmed) throw await cannotStart(host, config, name, crash);
      if (isFresh && !beforeRetry && newest.attempt > 0 && waited() > SETTLING) {
        // The kubelet's next try is up to 15 s away. Starting it again clears its back-off, and settles the matter now.
        beforeRetry = new Set(all.map(({ id }) => id));
        wantsWake = true;
      }
      return reason ?? `${name} exited and is to start again: ${crash.line}`;
    }
    if (passing) throw passing;
    return reason;
  }

  return {
    look: everySecond(clock, look),
    takeWakeRequest(): boolean {
      const wanted = wantsWake;
      wantsWake = false;
      return wanted;
    },
  };
}

export function newestContainer(all: readonly Container[], staticPod: string, nodeName: string): Container | undefined {
  return all.find(({ labels }) => labels['io.kubernetes.pod.name'] === `${staticPod}-${nodeName}`);
}

function needsEarlier(ailing: readonly AilingPod[], place: number): boolean {
  // A caller's own component is taken to need the API.
  const { needs = ['etcd', 'kube-apiserver'] } = catalogEntry(ailing[place]?.name ?? '') ?? {};
  return ailing.slice(0, place).some(({ name }) => needs.includes(name));
}

/** The kubelet's watch reports a runtime that stays down. */
export function unlessRuntimeIsDown(error: unknown): [] {
  if (codeOf(error)?.startsWith('runtime-')) return [];
  throw error;
}

/** Why a container exited, if it did so within that many milliseconds of its start. */
export async function readCrash(
  { config, host }: NodeOnHost,
  { id }: Container,
  within: number = LONGEST_FAILED_START,
): Promise<Crash | undefined> {
  const status = await host
    .runtime(config.node.criSocket)
    .containerStatus(id)
    .catch((error: unknown) => unlessRuntimeIsDown(error).at(0));
  if (!status || status.exitCode === 0) return undefined;
  if (status.reason === 'StartError') return { ...verdictOf([status.message]), ranFor: 0 };
  if (status.reason === 'OOMKilled') return { ...verdictOf(['it ran out of memory']), ranFor: 0 };
  const ranFor = (status.finishedAt ?? 0) - (status.startedAt ?? 0);
  if (ranFor > within) return undefined;
  const verdict = verdictOf(containerLogLines((await host.readText(status.logPath)) ?? ''));
  // A program that is killed cannot say why, so its last line is no cause.
  const isKilled = status.exitCode === KILLED && verdict.kind === 'crash';
  return { ...verdict, ...(isKilled && { line: `it was killed (SIGKILL) after it logged: ${verdict.line}` }), ranFor };
}
