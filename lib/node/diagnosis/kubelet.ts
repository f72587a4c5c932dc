import { codeOf, messageOf, type Problem, TkadmError } from '../../base/errors/error.js';
import { stopwatch } from '../../base/time/clock.js';
import { NotYet } from '../../base/time/retry.js';
import type { PhaseContext } from '../../engine/phase.js';
import { argValue } from '../../model/config/derived.js';
import { KUBELET_CONFIG, kubeconfigPath } from '../../model/paths.js';
import { isSlowAnswer } from '../../ports/cri/client.js';
import { cannotStart, keepsMissingPeer, RUN_AGAIN } from '../../ports/executor/blame.js';
import { type LogVerdict, verdictOf } from '../../ports/executor/log-lines.js';
import type { HostPort } from '../../ports/host/port.js';
import type { ServiceStatus } from '../../ports/host/services.js';
import { readKubeletFile } from '../kubelet/files.js';
import { runningKubelet } from '../kubelet/service.js';
import { everySecond } from './every-second.js';

export type NodeOnHost = Pick<PhaseContext, 'config' | 'host'>;
export type DiagnosisContext = NodeOnHost & Pick<PhaseContext, 'clock' | 'report'>;

/** Longer than a stopped runtime or kubelet needs to be started again by someone else. */
const OUTAGE = 8_000;
/** Its unit waits 10 s between starts, so by now a second start has had its chance. */
const SECOND_CHANCE = 14_000;

/**
 * Makes a check to call all through a wait. It throws an error once the kubelet or the container runtime cannot start,
 * and a {@link NotYet} for a cause that may go away. Otherwise it returns what is wrong for now, if anything.
 */
export function watchKubelet(context: DiagnosisContext): () => Promise<string | undefined> {
  const { config, host, clock } = context;
  let sinceRuntimeSeen = stopwatch(clock);
  let sinceKubeletSeen = stopwatch(clock);
  let firstCrash: { invocation: string | undefined; since: () => number } | undefined;

  async function lookAtRuntime(): Promise<string | undefined> {
    const { criSocket } = config.node;
    try {
      const problem = await cgroupDriverProblem(context);
      if (problem) context.report.warn(problem.message, problem);
    } catch (cause) {
      if (codeOf(cause) !== 'runtime-unreachable') return undefined;
      const reason = `the container runtime does not answer at ${criSocket}`;
      if (sinceRuntimeSeen() < OUTAGE) return reason;
      const unit = criSocket.includes('crio') ? 'crio' : criSocket.includes('docker') ? 'cri-docker' : 'containerd';
      const { changing, failed } = (await host.services.status(unit)) ?? {};
      if (isSlowAnswer(cause) || (changing && !failed))
        throw new NotYet(reason, {
          code: 'runtime-unreachable',
          hint: `It may only be slow. Read \`journalctl -u ${unit}\`.`,
        });
      const { evidence } = verdictOf(await host.services.logs(unit, { lines: 5 }));
      const hint = `Start it with \`systemctl start ${unit}\` or correct nodeRegistration.criSocket, ${RUN_AGAIN}`;
      throw new TkadmError({ code: 'runtime-unreachable', message: messageOf(cause), evidence, hint, cause });
    }
    sinceRuntimeSeen = stopwatch(clock);
    return undefined;
  }

  async function lookAtUnit(): Promise<string | undefined> {
    const unit = await host.services.status('kubelet');
    if (!unit?.exists) return undefined;
    if (unit.active || unit.changing) sinceKubeletSeen = stopwatch(clock);
    if (unit.active) return void (await refuseKubeletWithoutConfig(host, unit));
    if (!unit.failed) {
      if (sinceKubeletSeen() < OUTAGE) return 'the kubelet is not running';
      const hint = `Start it with \`systemctl start kubelet\`, ${RUN_AGAIN}`;
      throw new TkadmError({ code: 'kubelet-failed', message: 'The kubelet is stopped', hint });
    }
    const verdict = await kubeletVerdict(host, unit.invocation);
    if (verdict.kind === 'no-answer' && unit.changing) throw keepsMissingPeer('kubelet', verdict);
    firstCrash ??= { invocation: unit.invocation, since: stopwatch(clock) };
    if (verdict.kind === 'bad-flag' || firstCrash.invocation !== unit.invocation || firstCrash.since() > SECOND_CHANCE)
      throw await cannotStart(host, config, 'kubelet', verdict);
    return `the kubelet exited and is to start again: ${verdict.line}`;
  }

  // The runtime comes first, since the kubelet also exits when the runtime is down.
  return everySecond(clock, async () => (await lookAtRuntime()) ?? (await lookAtUnit()));
}

/** A kubelet without a config is healthy, but starts no static pod and asks no cluster for anything. */
async function refuseKubeletWithoutConfig(host: HostPort, unit: ServiceStatus): Promise<void> {
  const kubelet = await runningKubelet(host, unit);
  if (!kubelet?.isStandalone || kubelet.flags.some(({ name }) => /^(config|config-dir|pod-manifest-path)$/.test(name)))
    return;
  throw new TkadmError({
    code: 'kubelet-failed',
    message: 'The kubelet reads no config: its service starts it without --config and --kubeconfig',
    hint: `Have the service pass --config=${KUBELET_CONFIG}, --kubeconfig=${kubeconfigPath('kubelet')} and --bootstrap-kubeconfig=${kubeconfigPath('bootstrap-kubelet')}, ${RUN_AGAIN}`,
  });
}

/** Why one start of the kubelet ended. */
export async function kubeletVerdict(host: HostPort, invocation: string | undefined): Promise<LogVerdict> {
  const log = await host.services.logs('kubelet', { invocation, lines: 1000 });
  // systemd's own lines only say that it exited, so they are used only if the kubelet logged nothing.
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
