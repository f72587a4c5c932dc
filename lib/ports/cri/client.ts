import type { Duplex } from 'node:stream';
import type { Gate } from '../../base/effects/gate.js';
import { redact } from '../../base/effects/redact.js';
import { codeOf, messageOf, TkadmError } from '../../base/errors/error.js';
import { NotYet, withDeadline } from '../../base/time/retry.js';
import { socketPath } from '../../model/config/node-defaults.js';
import type { Channel, Reply } from '../grpc/channel.js';
import type { CgroupDriver as Driver } from './api_pb.js';
import { type Call, runJob } from './job.js';
import { readContainer, readContainerStatus, readRuntimeStatus, readSandbox } from './messages.js';
import type { Answer, Fields, Method } from './methods.js';
import type {
  CgroupDriver,
  ContainerRuntime,
  ContainerStatus,
  JobOutcome,
  Labels,
  RuntimeObject,
  RuntimeVersion,
} from './runtime.js';

export interface RuntimeClientOptions {
  readonly criSocket: string;
  readonly connect: (address: { readonly path: string }) => Promise<Duplex>;
  readonly gate: Gate;
  readonly onClose: (close: () => void) => void;
}

const OK = 0;
const NOT_FOUND = 5;
const UNIMPLEMENTED = 12;
const SYSTEMD: Driver.SYSTEMD = 0;

const QUERY_TIMEOUT = 10_000;
const ACTION_TIMEOUT = 60_000;
const PULL_TIMEOUT = 3_600_000;
/** As kubeadm has it, whatever the error. */
const PULL_ATTEMPTS = 5;
const FIRST_PULL_PAUSE = 125;
/** A runtime gives a registry that drops packets 30 s, and says nothing meanwhile. */
const SLOW_PULL = 15_000;
const NETWORK_FAILURE = /dial tcp|no such host|proxyconnect|TLS handshake timeout/;

export function createRuntimeClient({ criSocket, connect, gate, onClose }: RuntimeClientOptions): ContainerRuntime {
  let opening: Promise<Channel> | undefined;

  async function openChannel(): Promise<Channel> {
    const { createChannel } = await import('../grpc/channel.js');
    const channel = createChannel(() => connect({ path: socketPath(criSocket) }));
    onClose(channel.close);
    return channel;
  }

  async function send<M extends Method>(
    method: M,
    request: Fields<M>,
    timeout: number = QUERY_TIMEOUT,
    stop: AbortSignal = gate.signal,
  ): Promise<Reply<Answer<M>>> {
    opening ??= openChannel();
    const channel = await opening;
    const { METHODS } = await import('./methods.js');
    try {
      return await withDeadline(stop, timeout, (signal) => channel.call(METHODS[method], request, signal));
    } catch (cause) {
      stop.throwIfAborted();
      throw cause instanceof TkadmError ? cause : unreachable(criSocket, cause);
    }
  }

  async function ask<M extends Method>(method: M, request: Fields<M>): Promise<Answer<M>> {
    return answerOf(method, await send(method, request));
  }

  /** Gives nothing in place of one kind of failure. */
  async function askUnless<M extends Method>(
    status: number,
    method: M,
    request: Fields<M>,
    timeout?: number,
  ): Promise<Answer<M> | undefined> {
    const reply = await send(method, request, timeout);
    return reply.status === status ? undefined : answerOf(method, reply);
  }

  function act<M extends Method>(
    target: string,
    method: M,
    request: Fields<M>,
    timeout: number = ACTION_TIMEOUT,
  ): Promise<void> {
    return gate.change({ port: 'host', action: 'run', target }, () => askUnless(NOT_FOUND, method, request, timeout));
  }

  async function pull(image: string): Promise<void> {
    let attempts = 0;
    gate.report.info(`Pulling ${image}`);
    const advice = `Still pulling ${image}. If it should not take this long, check that the container runtime reaches its registry: it has its own proxy settings`;
    const reminder = setTimeout(() => gate.report.info(advice), SLOW_PULL);
    try {
      await gate.retry({ what: `the image ${image}`, timeout: PULL_TIMEOUT, hasOwnDeadline: true }, async () => {
        const failure = await tryPull(image);
        if (failure === undefined) return;
        if (++attempts === PULL_ATTEMPTS) throw failure;
        throw new NotYet(`try ${attempts} of ${PULL_ATTEMPTS} failed. ${failure.message}`, {
          after: FIRST_PULL_PAUSE * 2 ** (attempts - 1),
          hint: failure.hint,
        });
      });
    } finally {
      clearTimeout(reminder);
    }
  }

  async function tryPull(image: string): Promise<TkadmError | undefined> {
    try {
      const { status, detail } = await send('pullImage', { image: { image } }, PULL_TIMEOUT);
      return status === OK ? undefined : pullFailure(image, detail);
    } catch (error) {
      if (error instanceof TkadmError && error.code === 'runtime-unreachable') return error;
      throw error;
    }
  }

  const runtime: ContainerRuntime = {
    async version(): Promise<RuntimeVersion> {
      const version = await ask('version', {});
      return { name: version.runtimeName, version: version.runtimeVersion };
    },
    status: async () => readRuntimeStatus(await ask('status', { verbose: true })),
    async cgroupDriver(): Promise<CgroupDriver | undefined> {
      const config = await askUnless(UNIMPLEMENTED, 'runtimeConfig', {});
      return config?.linux && (config.linux.cgroupDriver === SYSTEMD ? 'systemd' : 'cgroupfs');
    },
    async imageStatus(image): Promise<{ id: string } | undefined> {
      const status = await ask('imageStatus', { image: { image } });
      return status.image && { id: status.image.id };
    },
    pullImage: (image) => gate.change({ port: 'host', action: 'run', target: `pull ${image}` }, () => pull(image)),
    sandboxes: async (labels) => select((await ask('listPodSandbox', {})).items.map(readSandbox), labels),
    containers: async (labels) => select((await ask('listContainers', {})).containers.map(readContainer), labels),
    async containerStatus(id): Promise<ContainerStatus | undefined> {
      const answer = await askUnless(NOT_FOUND, 'containerStatus', { id });
      return answer?.status && readContainerStatus(answer.status);
    },
    stopSandbox: ({ id, name }) => act(`stop pod ${name}`, 'stopPodSandbox', { id }),
    removeSandbox: ({ id, name }) => act(`remove pod ${name}`, 'removePodSandbox', { id }),
    stopContainer: ({ id, name }, { grace = 0 } = {}) =>
      act(
        `stop container ${name}`,
        'stopContainer',
        { containerId: id, timeout: BigInt(Math.ceil(grace / 1000)) },
        ACTION_TIMEOUT + grace,
      ),
    removeContainer: ({ id, name }) => act(`remove container ${name}`, 'removeContainer', { id }),
    async runJob(job): Promise<JobOutcome | undefined> {
      const call: Call = async (method, request, stop) =>
        answerOf(method, await send(method, request, ACTION_TIMEOUT, stop));
      let outcome: JobOutcome | undefined;
      await gate.change({ port: 'host', action: 'run', target: redact(job.command.join(' ')) }, async () => {
        outcome = await runJob(job, { runtime, call, gate });
      });
      return outcome;
    },
  };
  return runtime;
}

function select<T extends RuntimeObject>(all: T[], wanted: Labels = {}): T[] {
  return all
    .filter(({ labels }) => Object.entries(wanted).every(([key, value]) => labels[key] === value))
    .sort((a, b) => b.createdAt - a.createdAt);
}

function answerOf<T>(method: Method, { status, detail, message }: Reply<T>): T {
  if (status === OK) return message;
  throw new TkadmError({
    code: 'runtime-failed',
    message: `The container runtime refused ${method.charAt(0).toUpperCase()}${method.slice(1)}: ${redact(detail)}`,
    hint:
      status === UNIMPLEMENTED
        ? 'It must serve CRI v1. For containerd, take "cri" out of disabled_plugins in /etc/containerd/config.toml and restart it.'
        : "The runtime's own log says more, as in `journalctl -u containerd`.",
  });
}

/** Whether the runtime was there, but did not answer in time. */
export function isSlowAnswer(error: unknown): boolean {
  return error instanceof TkadmError && error.cause instanceof NotYet;
}

function unreachable(criSocket: string, cause: unknown): TkadmError {
  if (codeOf(cause) === 'EACCES') {
    const message = `This user may not use the container runtime at ${criSocket}`;
    return new TkadmError({ code: 'unreadable-file', message, hint: 'Run as root.', cause });
  }
  const reasons: Record<string, string> = { ENOENT: 'there is no such socket', ECONNREFUSED: 'nothing listens there' };
  return new TkadmError({
    code: 'runtime-unreachable',
    message: `Cannot reach the container runtime at ${criSocket}: ${reasons[codeOf(cause) ?? ''] ?? messageOf(cause)}`,
    hint: 'Start it, as with `systemctl restart containerd`, or name its socket with the config field `criSocket`.',
    cause,
  });
}

function pullFailure(image: string, detail: string): TkadmError {
  const isNetwork = NETWORK_FAILURE.test(detail);
  return new TkadmError({
    code: isNetwork ? 'registry-unreachable' : 'image-pull-failed',
    message: `Cannot pull ${image}: ${redact(detail)}`,
    hint: isNetwork
      ? "Check the runtime's own network and proxy settings, set `imageRepository` to a mirror, or load the image by hand."
      : 'Check `kubernetesVersion`, `imageRepository` and any `imageTag`, and that the runtime may read that registry.',
  });
}
