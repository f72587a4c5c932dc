// The numbers are those of the fields in the CRI's `runtime.v1` messages.

import type { Message } from '../grpc/wire.js';
import type { Container, ContainerStatus, RuntimeStatus, Sandbox } from './runtime.js';

const CONTAINER_STATES = ['created', 'running', 'exited'] as const;

export function readSandbox(sandbox: Message): Sandbox {
  const metadata = sandbox.message(2);
  return {
    id: sandbox.text(1),
    name: metadata.text(1),
    uid: metadata.text(2),
    namespace: metadata.text(3),
    attempt: metadata.integer(4),
    state: sandbox.integer(3) === 0 ? 'ready' : 'not-ready',
    createdAt: sandbox.time(4),
    labels: sandbox.map(5),
    annotations: sandbox.map(6),
  };
}

export function readContainer(container: Message): Container {
  return {
    id: container.text(1),
    sandboxId: container.text(2),
    name: container.message(3).text(1),
    attempt: container.message(3).integer(2),
    image: container.message(4).text(1),
    state: CONTAINER_STATES[container.integer(6)] ?? 'unknown',
    createdAt: container.time(7),
    labels: container.map(8),
    annotations: container.map(9),
  };
}

export function readContainerStatus(status: Message): ContainerStatus {
  return {
    id: status.text(1),
    name: status.message(2).text(1),
    attempt: status.message(2).integer(2),
    state: CONTAINER_STATES[status.integer(3)] ?? 'unknown',
    createdAt: status.time(4),
    startedAt: status.time(5) || undefined,
    finishedAt: status.time(6) || undefined,
    exitCode: status.integer(7),
    image: status.message(8).text(1),
    reason: status.text(10),
    message: status.text(11),
    labels: status.map(12),
    annotations: status.map(13),
    logPath: status.text(15),
  };
}

export function readRuntimeStatus(response: Message): RuntimeStatus {
  const conditions = response
    .message(1)
    .messages(1)
    .map((condition) => ({
      type: condition.text(1),
      ok: condition.integer(2) === 1,
      reason: condition.text(3),
      message: condition.text(4),
    }));
  return { conditions, ...readSettings(response.map(2).config) };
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
