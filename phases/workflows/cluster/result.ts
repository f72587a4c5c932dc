import type { Change } from '../../../lib/base/effects/events.js';
import { TkadmError, type TkadmErrorOptions } from '../../../lib/base/errors/error.js';
import type { ConfirmOptions, Preview } from '../../../lib/engine/confirm.js';
import type { SessionOptions } from '../../../lib/engine/session.js';
import type { InventoryHost } from '../../../lib/model/config/config.js';
import type { ClusterOptions } from './options.js';

/** One thing that is done to a host. `kubelet` replaces that program, and `label` sets labels and taints. The list is open. */
export type HostAction =
  | 'resume'
  | 'prepare'
  | 'init'
  | 'join'
  | 'change'
  | 'fetch'
  | 'drain'
  | 'upgrade'
  | 'kubelet'
  | 'label'
  | 'reset'
  | 'remove'
  | (string & {});

/** What was done to one host or, in a dry run, would be. */
export interface HostResult {
  readonly name: string;
  readonly role: InventoryHost['role'];
  /** In order. Empty if the host is as the file says. */
  readonly actions: readonly HostAction[];
  /** The programs that are restarted, such as `kubelet` or `etcd`. */
  readonly restarts: readonly string[];
  /** To the host, its Node and its pods, each with the action that makes it. tkadm's own records are left out. */
  readonly changes: readonly (Change & { readonly by: HostAction })[];
  /** Why the host is left as it is. Only a dry run returns one: a real run fails with `hosts-failed`. */
  readonly error?: TkadmErrorOptions;
}

/** What the functions that change a cluster return. It is plain JSON, and holds no secret. */
export interface ClusterResult {
  readonly dryRun: boolean;
  readonly hosts: readonly HostResult[];
  /** To the cluster's other objects. */
  readonly changes: readonly Change[];
}

/** What the functions that change a cluster take. */
export interface ClusterChangeOptions<Result = ClusterResult>
  extends ClusterOptions,
    Pick<SessionOptions, 'dryRun'>,
    ConfirmOptions<Preview<Result>> {}

/** The result, unless a host was left behind in a real run. */
export function unlessFailed<Result extends ClusterResult>(result: Result): Result {
  const failed = result.hosts.flatMap(({ name, error }) => (error ? [{ name, error }] : []));
  if (result.dryRun || failed.length === 0) return JSON.parse(JSON.stringify(result));
  const names = failed.map(({ name }) => name).join(', ');
  const others = failed.length < result.hosts.length ? '. The other hosts are' : '';
  throw new TkadmError({
    code: 'hosts-failed',
    message: `${names} ${failed.length === 1 ? 'is' : 'are'} not done${others}`,
    problems: failed.flatMap(({ name, error: { message, hint, problems = [] } }) => [
      { subject: name, message, hint },
      ...problems.map((problem) => ({ ...problem, subject: [name, problem.subject].filter(Boolean).join(': ') })),
    ]),
    evidence: failed[0]?.error.evidence,
    hint: 'Fix that, and run the same command again. It does only what is left.',
  });
}
