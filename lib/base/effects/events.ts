/** Something that a port changed or, in a dry run, would change. */
export interface Change {
  readonly port: 'host' | 'cluster' | 'executor' | 'etcd';
  /** `run` is anything that is not a write: a restart, an image pull, an unmount. */
  readonly action: 'create' | 'update' | 'delete' | 'run';
  /** A file's path, an object such as `ConfigMap kube-system/kube-proxy`, or what is run. */
  readonly target: string;
  /** A unified diff with secrets hidden. Only in a dry run. */
  readonly diff?: string;
}

/**
 * What an `info` event is about, for programs that pick some out: a wait that a dry run leaves out, a component's
 * restart, an addon that tkadm does not manage, a setting that stays though the config lacks it, or the start or end of
 * a host's step in `tkadm/cluster`. The list is open.
 */
export type InfoTopic =
  'would-wait' | 'restarting' | 'left-alone' | 'kept' | 'step-start' | 'step-end' | 'step-failed' | (string & {});

/** An event before the runner has stamped it. */
export type EventBody =
  | {
      readonly kind: 'workflow-start';
      readonly workflow: string;
      readonly phases: readonly string[];
      readonly dryRun: boolean;
    }
  | { readonly kind: 'phase-start'; readonly summary: string }
  | { readonly kind: 'phase-end'; readonly status: 'done' | 'failed'; readonly milliseconds: number }
  | { readonly kind: 'phase-skip'; readonly reason: string }
  | ({ readonly kind: 'change' } & Change)
  | { readonly kind: 'wait'; readonly what: string; readonly reason?: string }
  | { readonly kind: 'wait-end'; readonly what: string; readonly milliseconds: number }
  | { readonly kind: 'info'; readonly message: string; readonly topic?: InfoTopic; readonly subject?: string }
  | { readonly kind: 'warning'; readonly message: string; readonly subject?: string; readonly hint?: string };

/**
 * What a run reports as it goes. It never holds a key or a token.
 * The list of kinds is open: ignore the ones you do not know.
 */
export type TkadmEvent = EventBody & {
  /** The path of the phase it came from. Absent before the first phase and after the last. */
  readonly phase?: string;
  /** The name of the host that the run works on. Absent for this machine. */
  readonly host?: string;
  /** It comes from the dry run that is made for `confirm`, so nothing that it tells of has happened. */
  readonly preview?: true;
  /** RFC 3339. */
  readonly time: string;
};

/** How a phase says something to the user. */
export interface Reporter {
  info(message: string, details?: { readonly topic?: InfoTopic; readonly subject?: string }): void;
  /** The same warning is given once in a run. */
  warn(message: string, details?: { readonly subject?: string; readonly hint?: string }): void;
}
