// The numbers are those of the fields in the CRI's `runtime.v1` messages.

import { randomUUID } from 'node:crypto';
import type { Gate } from '../../base/effects/gate.js';
import { messageOf, TkadmError } from '../../base/errors/error.js';
import { NotYet } from '../../base/time/retry.js';
import type { Fields, Message } from '../grpc/wire.js';
import type { ContainerRuntime, Job, JobOutcome } from './runtime.js';

/** One call that must succeed. A signal takes the place of the run's own. */
export type Call = (method: string, request: Fields, signal?: AbortSignal) => Promise<Message>;

interface Means {
  readonly runtime: ContainerRuntime;
  readonly call: Call;
  readonly gate: Gate;
}

const JOB_LABEL = 'tkadm/job';
/** The host's network, since there may be no network plugin yet, and processes of the container's own. */
const NAMESPACES = { 1: 2, 2: 1 };
const CLEANUP_TIMEOUT = 10_000;

export async function runJob(job: Job, means: Means): Promise<JobOutcome> {
  const { runtime, call } = means;
  for (const { id } of await runtime.sandboxes({ [JOB_LABEL]: job.name })) await removePod(id, call);
  const driver = await runtime.cgroupDriver();
  const usesSystemd = driver ? driver === 'systemd' : (await runtime.status()).systemdCgroups;
  const pod = {
    1: { 1: job.name, 2: randomUUID(), 3: 'kube-system' },
    3: job.folder,
    6: { 1: JOB_LABEL, 2: job.name },
    8: { 1: usesSystemd ? 'system.slice' : '', 2: { 1: NAMESPACES } },
  };
  const podId = (await call('RunPodSandbox', { 1: pod })).text(1);
  try {
    const container = {
      1: { 1: job.name },
      2: { 1: job.image },
      3: job.command,
      7: { 1: job.folder, 2: job.folder },
      11: `${job.name}.log`,
      // An empty message is user 0.
      15: { 2: { 3: NAMESPACES, 5: {} } },
    };
    return await runContainer(job, { 1: podId, 2: container, 3: pod }, means);
  } finally {
    // Also after Ctrl-C. Should this fail, the next job or the kubelet removes the pod.
    await removePod(podId, call, AbortSignal.timeout(CLEANUP_TIMEOUT)).catch(() => {});
  }
}

async function runContainer(job: Job, request: Fields, { runtime, call, gate }: Means): Promise<JobOutcome> {
  let id: string;
  try {
    id = (await call('CreateContainer', request)).text(1);
    await call('StartContainer', { 1: id });
  } catch (error) {
    if (!(error instanceof TkadmError && error.code === 'runtime-failed')) throw error;
    // Runtimes differ in which of the two calls finds that the image lacks the program.
    return { exitCode: 128, reason: 'StartError', message: messageOf(error), logPath: '' };
  }
  return gate.retry({ what: `${job.command[0]} to finish`, timeout: job.timeout, interval: 100 }, async () => {
    const status = await runtime.containerStatus(id);
    if (!status) return { exitCode: 137, reason: 'Removed', message: 'something removed its container', logPath: '' };
    if (status.state !== 'exited') throw new NotYet('it is still running');
    return status;
  });
}

async function removePod(id: string, call: Call, signal?: AbortSignal): Promise<void> {
  await call('StopPodSandbox', { 1: id }, signal);
  await call('RemovePodSandbox', { 1: id }, signal);
}
