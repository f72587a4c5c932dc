import { setMaxListeners } from 'node:events';
import { resolve } from 'node:path';
import type { EventBody, TkadmEvent } from '../base/effects/events.js';
import { createGate, type Gate } from '../base/effects/gate.js';
import { createInterruption } from '../base/effects/interruption.js';
import { redact } from '../base/effects/redact.js';
import { messageOf, TkadmError } from '../base/errors/error.js';
import { type Clock, systemClock } from '../base/time/clock.js';
import type { ResolvedConfig } from '../model/config/resolved.js';
import { kubeconfigPath } from '../model/paths.js';
import type { KubeconfigSource } from '../ports/cluster/credentials.js';
import { type ClusterConnection, type ClusterPort, createClusterPort } from '../ports/cluster/port.js';
import type { Rehearsal } from '../ports/cluster/rehearsal.js';
import { createEtcdPort, type EtcdPort } from '../ports/etcd/port.js';
import type { Host } from '../ports/host/host.js';
import { createHost } from '../ports/host/local.js';
import { createHostPort, type HostPort } from '../ports/host/port.js';
import type { PhaseOptions } from './phase.js';

/** What every function that touches a host or a cluster takes. */
export interface SessionOptions {
  /** The machine to work on. This one by default. */
  readonly host?: Host;
  /** A folder to keep all files under. Services, the container runtime and mounts are then refused. */
  readonly root?: string;
  /** The credentials for the cluster. The node's own by default. */
  readonly kubeconfig?: KubeconfigSource;
  /** Reports what would change, and changes nothing. */
  readonly dryRun?: boolean;
  readonly onEvent?: (event: TkadmEvent) => void;
  /** Stops the call. If a program is being restarted with new files, its old files are put back first. */
  readonly signal?: AbortSignal;
  readonly clock?: Clock;
  /** @internal Lets a dry run see what earlier dry runs would have done to the cluster. */
  readonly rehearsal?: Rehearsal;
}

/** What code may use before it has a config. */
export interface Ports extends Pick<Gate, 'report' | 'clock' | 'signal' | 'retry'> {
  readonly options: PhaseOptions;
  readonly host: HostPort;
  /** Through the caller's kubeconfig, or else admin.conf. */
  readonly cluster: ClusterPort;
  /** As this node's manifests describe it. Each call is retried for ten seconds. */
  readonly etcd: EtcdPort;
}

/** The ports of one call into the library. Nothing in it is shared with another call. */
export interface Session extends Ports {
  readonly gate: Gate;
  /** The one that it shares with other dry runs, if any. */
  readonly rehearsal: Rehearsal | undefined;
  /** The path that events are stamped with. */
  phase: string | undefined;
  /** While this is set, events go here and not to the caller. */
  heldEvents?: EventBody[];
  emit(event: EventBody): void;
  /** The same host behind another gate. */
  hostBehind(gate: Gate): HostPort;
  /** Keeps every other tkadm off this host until the session ends. */
  lock(): Promise<void>;
  /** The same, but only from the first change that is not to an API object. */
  lockOnceNeeded(): void;
}

/** Opens the ports, does the work, and closes them. Whatever goes wrong comes out as a {@link TkadmError}. */
export async function withSession<T>(
  options: SessionOptions & PhaseOptions & { readonly apiTimeout?: number },
  work: (session: Session) => Promise<T>,
): Promise<T> {
  const { host: machine = createHost(), clock = systemClock, dryRun = false, rehearsal } = options;
  const root = options.root === undefined ? undefined : resolve(options.root);
  const { signal, uninterrupted, end } = createInterruption(options.signal);
  setMaxListeners(0, signal);
  const closers: (() => unknown)[] = [end];

  const where = machine.name ? { host: machine.name } : {};
  function emit(event: EventBody): void {
    if (session.heldEvents) session.heldEvents.push(event);
    else options.onEvent?.({ ...event, ...where, phase: session.phase, time: clock.now().toISOString() });
  }
  const hostBehind = (gate: Gate): HostPort =>
    createHostPort({ host: machine, root, gate, onClose: (close) => closers.push(close) });
  let locking: Promise<() => Promise<void>> | undefined;
  let locksOnceNeeded = false;
  async function lock(): Promise<void> {
    if (dryRun) return;
    signal.throwIfAborted();
    locking ??= machine.lock(`run:${root ?? '/'}`).then((release) => release ?? refuseSecondRun());
    await locking;
  }
  closers.push(() =>
    locking?.then(
      (release) => release(),
      () => {},
    ),
  );
  const plainGate = createGate({ dryRun, clock, signal, uninterrupted, emit });
  const gate: Gate = {
    ...plainGate,
    async change(change, perform): Promise<void> {
      if (locksOnceNeeded && change.port !== 'cluster') await lock();
      return plainGate.change(change, perform);
    },
  };
  const host = hostBehind(gate);
  const connection = {
    kubeconfig: kubeconfigPath('admin'),
    ...callersConnection(options, host),
    timeout: options.apiTimeout,
  };
  const cluster = createClusterPort({
    host,
    gate,
    connection,
    rehearsal: rehearsal ?? { objects: new Map(), isEmpty: false },
  });
  const { kubeconfig, kubeconfigDirectory, uploadCerts, executor, programs, prune, hasTurn, keysAhead } = options;
  const session: Session = {
    options: { kubeconfig, kubeconfigDirectory, uploadCerts, executor, programs, prune, hasTurn, keysAhead },
    report: gate.report,
    retry: gate.retry,
    clock,
    signal,
    gate,
    rehearsal,
    host,
    cluster,
    etcd: createEtcdPort({ host, gate, cluster }),
    phase: undefined,
    emit,
    hostBehind,
    lock,
    lockOnceNeeded(): void {
      locksOnceNeeded = true;
    },
  };

  try {
    signal.throwIfAborted();
    return await work(session);
  } catch (thrown) {
    const error = options.signal?.aborted ? cancelled(options.signal.reason) : asTkadmError(thrown);
    error.phase ??= session.phase;
    error.host ??= machine.name;
    throw error;
  } finally {
    for (const close of closers) await close();
  }
}

/** The ports, and the config of the node that they work on. */
export interface Context extends Ports {
  readonly config: ResolvedConfig;
}

/** The context in which to work on a node with this config. Every context is made here. */
export function contextFor(ports: Ports, config: ResolvedConfig): Context {
  const { options, host, cluster, etcd, report, clock, signal, retry } = ports;
  return { config, options, host, cluster, etcd, report, clock, signal, retry };
}

/** The connection that the caller's own kubeconfig gives, if there is one. */
export function callersConnection(
  { kubeconfig }: Pick<SessionOptions, 'kubeconfig'>,
  host: HostPort,
): ClusterConnection | undefined {
  return kubeconfig === undefined ? undefined : { kubeconfig, files: host.inputs };
}

function refuseSecondRun(): never {
  throw new TkadmError({
    code: 'already-running',
    message: 'Another tkadm is changing this host',
    hint: 'Wait for it to end, and run the same command again.',
  });
}

function cancelled(cause: unknown): TkadmError {
  const message = `Stopped before the end: ${messageOf(cause)}`;
  return new TkadmError({ code: 'cancelled', message, hint: 'Run the same command again to go on.', cause });
}

function asTkadmError(cause: unknown): TkadmError {
  if (cause instanceof TkadmError) return cause;
  const hint = 'Run it again with DEBUG=tkadm:* in the environment, to see what led to this.';
  return new TkadmError({ code: 'unexpected', message: redact(messageOf(cause)), hint, cause });
}
