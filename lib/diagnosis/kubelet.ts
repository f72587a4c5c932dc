import { argValue } from '../config/derived.js';
import { codeOf, messageOf, type Problem, TkadmError } from '../errors/error.js';
import type { HostPort } from '../host/port.js';
import { readKubeletFile } from '../kubelet/files.js';
import { stopwatch } from '../time/clock.js';
import type { PhaseContext } from '../workflow/phase.js';
import { cannotStart, RUN_AGAIN } from './blame.js';
import { type LogVerdict, verdictOf } from './log-lines.js';

export type NodeOnHost = Pick<PhaseContext, 'config' | 'host'>;
export type DiagnosisContext = NodeOnHost & Pick<PhaseContext, 'clock' | 'report'>;

const LOOK_INTERVAL = 1_000;
/** Longer than a runtime or a stopped kubelet needs to be restarted by someone else. */
const OUTAGE = 8_000;
/** Its unit waits 10 s between starts, so by now a second start has had its chance. */
const SECOND_CHANCE = 14_000;

/**
 * Makes a check to call all through a wait. It throws once the kubelet or the container runtime cannot start, and
 * otherwise returns what is wrong for now, if anything. A slow start, or one crash, is no failure.
 */
export function watchKubelet(context: DiagnosisContext): () => Promise<string | undefined> {
  const { config, host, clock } = context;
  const crashes = new Set<string>();
  const waited = stopwatch(clock);
  let sinceLook = stopwatch(clock);
  let sinceRuntimeSeen = stopwatch(clock);
  let trouble: string | undefined;

  async function lookAtRuntime(): Promise<string | undefined> {
    const { criSocket } = config.node;
    try {
      const problem = await cgroupDriverProblem(context);
      if (problem) context.report.warn(problem.message, problem);
    } catch (cause) {
      if (codeOf(cause) !== 'runtime-unreachable') return undefined;
      if (sinceRuntimeSeen() < OUTAGE) return `the container runtime does not answer at ${criSocket}`;
      const unit = criSocket.includes('crio') ? 'crio' : criSocket.includes('docker') ? 'cri-docker' : 'containerd';
      const { evidence } = verdictOf(await host.services.logs(unit, { lines: 5 }));
      const hint = `Start it with \`systemctl start ${unit}\` or correct nodeRegistration.criSocket, ${RUN_AGAIN}`;
      throw new TkadmError({ code: 'runtime-unreachable', message: messageOf(cause), evidence, hint, cause });
    }
    sinceRuntimeSeen = stopwatch(clock);
    return undefined;
  }

  async function lookAtUnit(): Promise<string | undefined> {
    const unit = await host.services.status('kubelet');
    if (!unit?.exists || unit.active) return undefined;
    if (!unit.failed) {
      if (waited() < OUTAGE || crashes.size > 0) return 'the kubelet is not running';
      const hint = `Start it with \`systemctl start kubelet\`, ${RUN_AGAIN}`;
      throw new TkadmError({ code: 'kubelet-failed', message: 'The kubelet is stopped', hint });
    }
    const verdict = await kubeletVerdict(host, unit.invocation);
    crashes.add(unit.invocation ?? '');
    if (verdict.kind === 'bad-flag' || crashes.size > 1 || waited() > SECOND_CHANCE)
      throw await cannotStart(host, config, 'kubelet', verdict);
    return `the kubelet exited and is to start again: ${verdict.line}`;
  }

  return async () => {
    if (sinceLook() < LOOK_INTERVAL) return trouble;
    // A kubelet that exits for want of its runtime is the runtime's failure.
    trouble = (await lookAtRuntime()) ?? (await lookAtUnit());
    sinceLook = stopwatch(clock);
    return trouble;
  };
}

/** Why one start of the kubelet ended. */
export async function kubeletVerdict(host: HostPort, invocation: string | undefined): Promise<LogVerdict> {
  const log = await host.services.logs('kubelet', { invocation, lines: 1000 });
  // What systemd adds says only that it exited, unless the kubelet never got to speak.
  const own = log.filter((line) => !/^(kubelet\.service: |Start(ed|ing) |Stopp(ed|ing) )/.test(line));
  return verdictOf(own.length > 0 ? own : log);
}

/** A newer runtime tells the kubelet which driver to use. With an older one, the two settings must agree. */
export async function cgroupDriverProblem({ config, host }: NodeOnHost): Promise<Problem | undefined> {
  const runtime = host.runtime(config.node.criSocket);
  const { systemdCgroups } = await runtime.status();
  const kubelet =
    argValue(config.node.kubeletExtraArgs, 'cgroup-driver') ?? (await readKubeletFile(host)).cgroupDriver ?? 'cgroupfs';
  if (systemdCgroups === undefined || systemdCgroups === (kubelet === 'systemd') || (await runtime.cgroupDriver()))
    return undefined;
  return {
    message: `The kubelet's cgroup driver is ${kubelet}, and the runtime's is ${systemdCgroups ? 'systemd' : 'cgroupfs'}, so pods will fail`,
    hint: "Make cgroupDriver in the KubeletConfiguration agree with the runtime's SystemdCgroup.",
  };
}
