import type { Duplex } from 'node:stream';
import type { Gate } from '../../base/effects/gate.js';
import { redact } from '../../base/effects/redact.js';
import { codeOf, messageOf, TkadmError } from '../../base/errors/error.js';
import { NotYet, withDeadline } from '../../base/time/retry.js';
import { socketPath } from '../../model/config/node-defaults.js';
import type { Channel, Reply } from '../grpc/channel.js';
import type { Fields, Message } from '../grpc/wire.js';
import { type Call, runJob } from './job.js';
import { readContainer, readContainerStatus, readRuntimeStatus, readSandbox } from './messages.js';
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

  async function send(
    method: string,
    request: Fields,
    timeout: number = QUERY_TIMEOUT,
    stop: AbortSignal = gate.signal,
  ): Promise<Reply> {
    opening ??= openChannel();
    const channel = await opening;
    const path = `/runtime.v1.${method.includes('Image') ? 'Image' : 'Runtime'}Service/${method}`;
    try {
      return await withDeadline(stop, timeout, (signal) => channel.call(path, request, signal));
    } catch (cause) {
      stop.throwIfAborted();
      throw cause instanceof TkadmError ? cause : unreachable(criSocket, cause);
    }
  }

  async function ask(method: string, request: Fields = {}): Promise<Message> {
    return answerOf(method, await send(method, request));
  }

  /** Gives nothing in place of one kind of failure. */
  async function askUnless(
    status: number,
    method: string,
    request: Fields,
    timeout?: number,
  ): Promise<Message | undefined> {
    const reply = await send(method, request, timeout);
    return reply.status === status ? undefined : answerOf(method, reply);
  }

  function act(target: string, method: string, request: Fields, timeout: number = ACTION_TIMEOUT): Promise<void> {
    return gate.change({ port: 'host', action: 'run', target }, () => askUnless(NOT_FOUND, method, request, timeout));
  }

  async function pull(image: string): Promise<void> {
    let attempts = 0;
    gate.report.info(`Pulling ${image}`);
    const advice = `Still pulling ${image}. If it should not take this long, check that the container runtime reaches its registry: it has its own proxy settings`;
    const reminder = setTimeout(() => gate.report.info(advice), SLOW_PULL);
    try {
      await gate.retry({ what: `the image ${image}`, timeout: PULL_TIMEOUT }, async () => {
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
      const { status, detail } = await send('PullImage', { 1: { 1: image } }, PULL_TIMEOUT);
      return status === OK ? undefined : pullFailure(image, detail);
    } catch (error) {
      if (error instanceof TkadmError && error.code === 'runtime-unreachable') return error;
      throw error;
    }
  }

  const runtime: ContainerRuntime = {
    async version(): Promise<RuntimeVersion> {
      const version = await ask('Version');
      return { name: version.text(2), version: version.text(3) };
    },
    status: async () => readRuntimeStatus(await ask('Status', { 1: true })),
    async cgroupDriver(): Promise<CgroupDriver | undefined> {
      const config = await askUnless(UNIMPLEMENTED, 'RuntimeConfig', {});
      if (!config?.has(1)) return undefined;
      return config.message(1).integer(1) === 0 ? 'systemd' : 'cgroupfs';
    },
    async imageStatus(image): Promise<{ id: string } | undefined> {
      const status = await ask('ImageStatus', { 1: { 1: image } });
      return status.has(1) ? { id: status.message(1).text(1) } : undefined;
    },
    pullImage: (image) => gate.change({ port: 'host', action: 'run', target: `pull ${image}` }, () => pull(image)),
    sandboxes: async (labels) => select((await ask('ListPodSandbox')).messages(1).map(readSandbox), labels),
    containers: async (labels) => select((await ask('ListContainers')).messages(1).map(readContainer), labels),
    async containerStatus(id): Promise<ContainerStatus | undefined> {
      const status = await askUnless(NOT_FOUND, 'ContainerStatus', { 1: id });
      return status && readContainerStatus(status.message(1));
    },
    stopSandbox: ({ id, name }) => act(`stop pod ${name}`, 'StopPodSandbox', { 1: id }),
    removeSandbox: ({ id, name }) => act(`remove pod ${name}`, 'RemovePodSandbox', { 1: id }),
    stopContainer: ({ id, name }, { grace = 0 } = {}) =>
      act(`stop container ${name}`, 'StopContainer', { 1: id, 2: Math.ceil(grace / 1000) }, ACTION_TIMEOUT + grace),
    removeContainer: ({ id, name }) => act(`remove container ${name}`, 'RemoveContainer', { 1: id }),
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

function answerOf(method: string, { status, detail, message }: Reply): Message {
  if (status === OK) return message;
  throw new TkadmError({
    code: 'runtime-failed',
    message: `The container runtime refused ${method}: ${redact(detail)}`,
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
    hint: 'Start it, as with `systemctl restart containerd`, or name its socket with --cri-socket.',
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
