// Turns the CRI's messages into tkadm's own types.

import type * as cri from './api_pb.js';
import type { Container, ContainerStatus, RuntimeStatus, Sandbox } from './runtime.js';

const CONTAINER_STATES = ['created', 'running', 'exited', 'unknown'] as const;
const SANDBOX_READY: cri.PodSandboxState.SANDBOX_READY = 0;

export function readSandbox({ id, metadata, state, createdAt, labels, annotations }: cri.PodSandbox): Sandbox {
  return {
    id,
    name: metadata?.name ?? '',
    uid: metadata?.uid ?? '',
    namespace: metadata?.namespace ?? '',
    attempt: metadata?.attempt ?? 0,
    state: state === SANDBOX_READY ? 'ready' : 'not-ready',
    createdAt: milliseconds(createdAt),
    labels,
    annotations,
  };
}

export function readContainer(container: cri.Container): Container {
  return { ...readCommonFields(container), sandboxId: container.podSandboxId };
}

export function readContainerStatus(status: cri.ContainerStatus): ContainerStatus {
  return {
    ...readCommonFields(status),
    startedAt: milliseconds(status.startedAt) || undefined,
    finishedAt: milliseconds(status.finishedAt) || undefined,
    exitCode: status.exitCode,
    reason: status.reason,
    message: status.message,
    logPath: status.logPath,
  };
}

function readCommonFields(container: cri.Container | cri.ContainerStatus): Omit<Container, 'sandboxId'> {
  return {
    id: container.id,
    name: container.metadata?.name ?? '',
    attempt: container.metadata?.attempt ?? 0,
    image: container.image?.image ?? '',
    state: CONTAINER_STATES[container.state] ?? 'unknown',
    createdAt: milliseconds(container.createdAt),
    labels: container.labels,
    annotations: container.annotations,
  };
}

function milliseconds(nanoseconds: bigint): number {
  return Number(nanoseconds / 1_000_000n);
}

export function readRuntimeStatus({ status, info }: cri.StatusResponse): RuntimeStatus {
  const conditions = (status?.conditions ?? []).map(({ type, status: ok, reason, message }) => ({
    type,
    ok,
    reason,
    message,
  }));
  return { conditions, ...readSettings(info.config) };
}

/** The verbose `config` has no standard shape. This is containerd's, of which CRI-O shares `sandboxImage`. */
interface RuntimeSettings {
  readonly sandboxImage?: unknown;
  readonly systemdCgroup?: boolean;
  readonly containerd?: {
    readonly defaultRuntimeName?: string;
    readonly runtimes?: Record<string, { readonly options?: { readonly SystemdCgroup?: boolean } | null }>;
  };
}

function readSettings(json = ''): Omit<RuntimeStatus, 'conditions'> {
  try {
    const { sandboxImage, systemdCgroup, containerd }: RuntimeSettings = JSON.parse(json);
    const runtime = containerd?.runtimes?.[containerd.defaultRuntimeName ?? ''];
    return {
      sandboxImage: typeof sandboxImage === 'string' && sandboxImage ? sandboxImage : undefined,
      systemdCgroups: runtime && (runtime.options?.SystemdCgroup === true || systemdCgroup === true),
    };
  } catch {
    return {};
  }
}
