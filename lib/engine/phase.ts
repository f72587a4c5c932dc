import type { Reporter } from '../base/effects/events.js';
import { TkadmError } from '../base/errors/error.js';
import type { Clock } from '../base/time/clock.js';
import type { Config } from '../model/config/config.js';
import type { ResolvedConfig } from '../model/config/resolved.js';
import type { KeySource } from '../model/pki/key-source.js';
import type { KubeconfigSource } from '../ports/cluster/credentials.js';
import type { ClusterPort } from '../ports/cluster/port.js';
import type { EtcdPort } from '../ports/etcd/port.js';
import type { Executor, ProcessExecutorOptions } from '../ports/executor/port.js';
import type { HostPort } from '../ports/host/port.js';

/** Choices for one run that have no field in a config file. */
export interface PhaseOptions {
  /** The credentials that `cluster` uses, in place of the node's own. */
  readonly kubeconfig?: KubeconfigSource;
  /** Where kubeconfig files are written. `/etc/kubernetes` by default. */
  readonly kubeconfigDirectory?: string;
  /** Makes init store the shared certificates in the cluster, encrypted, for other control planes to fetch. */
  readonly uploadCerts?: boolean;
  /** What runs the control plane. Static pods by default. */
  readonly executor?: ProcessExecutorOptions;
  /** A folder of the host, or a URL, that prepare takes a missing kubelet from. The official release by default. */
  readonly programs?: string;
  /** Makes apply remove what the config does not mention, and the edits in this node's files. */
  readonly prune?: boolean;
  /** @internal The caller holds the cluster's Lease, so a rollout does not wait for it. */
  readonly hasTurn?: boolean;
  /** @internal Keys that the caller began to make before the run. Those of another algorithm are not used. */
  readonly keysAhead?: KeySource;
}

/** What phases hand to later phases and to the result. Secrets travel here, and never in events. */
export interface Outputs {
  /** The first bootstrap token. */
  token?: string;
  /** The pins of the cluster's CA certificates. */
  caCertHashes?: string[];
  /** What a worker runs to join, as one line. */
  joinCommand?: string;
  /** What another control plane runs to join, as one line. Only with a control-plane endpoint. */
  controlPlaneJoinCommand?: string;
  /** The `config` with which `run(join)` joins a worker. */
  joinConfig?: Config;
  /** The `config` with which `run(join)` joins a control plane. Only with a control-plane endpoint. */
  controlPlaneJoinConfig?: Config;
  /** The key to the uploaded certificates. */
  certificateKey?: string;
}

/** What an earlier run of the same workflow left on this node. A single phase always sees `none`. */
export type History = 'none' | 'unfinished' | 'finished';

/** What the caller asked for, before any preparation. */
export interface RunRequest {
  readonly workflow: { readonly name: string };
  readonly given: Config;
  readonly options: PhaseOptions;
}

/** All that a phase may use. `Own` has the outputs that it adds. */
export interface PhaseContext<Own extends object = object> {
  readonly config: ResolvedConfig;
  readonly options: PhaseOptions;
  readonly history: History;
  /**
   * @internal The config of a cluster in use, without the caller's on top. With it, a phase makes what is missing and
   * writes what differs between the two, and so keeps every edit.
   */
  readonly stored: ResolvedConfig | undefined;
  /** @internal */
  readonly request: RunRequest;
  /** @internal A control plane that is on the host is this run's to replace, with its certificates. */
  readonly takesOver: boolean;
  /** @internal The host had no manifest, and this run starts static pods before it has written all their files. */
  readonly hasHeadStart: boolean;
  /** @internal The paths of the workflow's phases that have finished in this run so far. */
  readonly done: readonly string[];
  readonly host: HostPort;
  readonly cluster: ClusterPort;
  readonly etcd: EtcdPort;
  readonly executor: Executor;
  readonly keys: KeySource;
  readonly report: Reporter;
  readonly outputs: Outputs & Partial<Own>;
  readonly clock: Clock;
  readonly signal: AbortSignal;
}

/** One step of a workflow. It says what must be true, and the ports in its context make it so. */
export interface Phase<Own extends object = object, Name extends string = string> {
  /** One segment. The phase's path comes from its place in the tree. */
  readonly name: Name;
  /** One line, for help and progress. */
  readonly summary: string;
  /** They run in order, after this phase's own `run`. */
  readonly children?: readonly Phase[];
  /** The phase and its children are skipped unless this is true. A string says why not. */
  when?(context: PhaseContext<Own>): boolean | string | Promise<boolean | string>;
  run?(context: PhaseContext<Own>): Promise<void> | void;
  /** @internal How many keys `run` will take. It is asked before the first phase, so that they are made meanwhile. */
  keysNeeded?(context: PhaseContext): number | Promise<number>;
  /** @internal Whether `run` will call the API, so that init gives admin.conf its rights first. */
  usesCluster?(context: PhaseContext): boolean;
  /**
   * @internal What it cannot do without, for a run that is aimed at a cluster: a `host` to set up, the cluster's `keys`,
   * a `node` to act on, `tokens` to create, only the cluster's `config`, or nothing but the `api`. A caller's phase does not say.
   */
  readonly needs?: 'host' | 'keys' | 'node' | 'tokens' | 'config' | 'api';
  /**
   * What it does when the whole workflow runs again on a node where it has finished. `converge`, the default, runs it;
   * `verify` turns each change into a warning; `skip` leaves it out. Its own children inherit it, and phases that
   * composing puts among them do not.
   */
  readonly rerun?: 'converge' | 'verify' | 'skip';
  /** Amends the config when the phase is skipped, removed or replaced. */
  whenOmitted?(config: Config): Config;
}

/** The outputs that these phases add to a result. Each is absent if its phase did not run. */
export type OutputsOf<Phases extends Phase> = (
  Phases extends Phase<infer Own>
    ? (outputs: Partial<Own>) => void
    : never
) extends (outputs: infer All) => void
  ? All
  : never;

/**
 * Checks a phase and gives it its type. With `definePhase<{ address: string }>(…)`, the phase can set `outputs.address`,
 * and the result of a run has that field.
 */
export function definePhase<Own extends object = object, const Name extends string = string>(
  phase: Phase<Own, Name>,
): Phase<Own, NoInfer<Name>> {
  const problem = problemWith(phase);
  if (problem === undefined) return phase;
  throw new TkadmError({
    code: 'invalid-phase',
    message: `The phase ${JSON.stringify(phase.name)} ${problem}`,
    hint: 'Give it a name such as "my-phase", a summary, and `run` or `children`.',
  });
}

/** How many keys these phases will take, their children aside. One that cannot tell will say why when it runs. */
export async function countKeys(phases: readonly Phase[], context: PhaseContext): Promise<number> {
  const counts = await Promise.allSettled(phases.map(async (phase) => (await phase.keysNeeded?.(context)) ?? 0));
  return counts.reduce((sum, count) => sum + (count.status === 'fulfilled' ? count.value : 0), 0);
}

function problemWith({ name, run, children }: Phase): string | undefined {
  if (typeof name !== 'string' || !/^\w[\w.-]*$/.test(name)) return 'needs a name of letters, digits and dashes';
  if (name === 'all') return 'has the name that stands for all children of a phase';
  return run || children ? undefined : 'does nothing';
}
