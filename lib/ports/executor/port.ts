import type { Component } from '../../model/components/component.js';

/** Runs components on this node. Changes happen only on a difference, are reported, and honour a dry run. */
export interface Executor {
  /** `static-pod` leaves them to the kubelet. With `process` there is no kubelet. The list is open. */
  readonly kind: 'static-pod' | 'process';
  /** Has the component run as described, and returns whether that took a change. It does not wait for its health. */
  ensure(component: Component): Promise<boolean>;
  /** Has it stop, and returns whether it was there. */
  remove(name: string): Promise<boolean>;
  /** Waits until the components of these names are healthy, and fails with the cause once one cannot start. */
  waitUntilHealthy(names: readonly string[]): Promise<void>;
  /** The port for a component to listen on: the usual one in a static pod, and a free one, kept by name, in a process. */
  port(wanted: { readonly name: string; readonly usual: number }): Promise<number>;
}

/** Runs the control plane as plain processes on loopback, without root, a kubelet or a container runtime. */
export interface ProcessExecutorOptions {
  readonly kind: 'process';
  /** Holds every file, as a `root` does, and the record of the processes. */
  readonly stateDirectory: string;
  /** Where programs are looked for before the PATH. */
  readonly binDirectory?: string;
  /** @internal Where they are looked for after `binDirectory`. */
  readonly assetsDirectory?: string;
  /** @internal The version of the Kubernetes programs, if it is known. Asking them takes a tenth of a second or more. */
  readonly knownVersion?: string;
}

/** The `when` of a phase that means nothing without a kubelet. */
export function needsKubelet({ executor }: { readonly executor: Executor }): true | string {
  return executor.kind === 'static-pod' || 'processes run without a kubelet';
}
