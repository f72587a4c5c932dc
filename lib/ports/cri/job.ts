import { randomUUID } from 'node:crypto';
import type { Gate } from '../../base/effects/gate.js';
import { messageOf, TkadmError } from '../../base/errors/error.js';
import { NotYet } from '../../base/time/retry.js';
import type { NamespaceMode } from './api_pb.js';
import type { Answer, Fields, Method } from './methods.js';
import type { ContainerRuntime, Job, JobOutcome } from './runtime.js';

/** One call that must succeed. A signal takes the place of the run's own. */
export type Call = <M extends Method>(method: M, request: Fields<M>, signal?: AbortSignal) => Promise<Answer<M>>;

interface Means {
  readonly runtime: ContainerRuntime;
  readonly call: Call;
  readonly gate: Gate;
}

const JOB_LABEL = 'tkadm/job';
/** The host's network, since there may be no network plugin yet, and processes of the container's own. */
const NAMESPACES: { network: NamespaceMode.NODE; pid: NamespaceMode.CONTAINER } = { network: 2, pid: 1 };
const CLEANUP_TIMEOUT = 10_000;

export async function runJob(job: Job, means: Means): Promise<JobOutcome> {
  const { runtime, call } = means;
  for (const { id } of await runtime.sandboxes({ [JOB_LABEL]: job.name })) await removePod(id, call);
  const driver = await runtime.cgroupDriver();
  const usesSystemd = driver ? driver === 'systemd' : (await runtime.status()).systemdCgroups;
  const pod = {
    metadata: { name: job.name, uid: randomUUID(), namespace: 'kube-system' },
    logDirectory: job.folder,
    labels: { [JOB_LABEL]: job.name },
    linux: { cgroupParent: usesSystemd ? 'system.slice' : '', securityContext: { namespaceOptions: NAMESPACES } },
  };
  const { id: podId } = await call('runPodSandbox', { config: pod });
  try {
    const config = {
      metadata: { name: job.name },
      image: { image: job.image },
      command: [...job.command],
      mounts: [{ containerPath: job.folder, hostPath: job.folder }],
      logPath: `${job.name}.log`,
      linux: { securityContext: { namespaceOptions: NAMESPACES, runAsUser: { value: 0n } } },
    };
    return await runContainer(job, { podSandboxId: podId, config, sandboxConfig: pod }, means);
  } finally {
    // Also after Ctrl-C. Should this fail, the next job or the kubelet removes the pod.
    await removePod(podId, call, AbortSignal.timeout(CLEANUP_TIMEOUT)).catch(() => {});
  }
}

async function runContainer(
  job: Job,
  request: Fields<'createContainer'>,
  { runtime, call, gate }: Means,
): Promise<JobOutcome> {
  let id: string;
  try {
    id = (await call('createContainer', request)).id;
    await call('startContainer', { id });
  } catch (error) {
    if (!(error instanceof TkadmError && error.code === 'runtime-failed')) throw error;
    // Runtimes differ in which of the two calls finds that the image lacks the program.
    return { exitCode: 128, reason: 'StartError', message: messageOf(error), logPath: '' };
  }
  const what = `${job.command[0]} to finish`;
  return gate.retry({ what, timeout: job.timeout, interval: 100, hasOwnDeadline: true }, async () => {
    const status = await runtime.containerStatus(id);
    if (!status) return { exitCode: 137, reason: 'Removed', message: 'something removed its container', logPath: '' };
    if (status.state !== 'exited') throw new NotYet('it is still running');
    return status;
  });
}

async function removePod(id: string, call: Call, signal?: AbortSignal): Promise<void> {
  await call('stopPodSandbox', { id }, signal);
  await call('removePodSandbox', { id }, signal);
}
