// What one pass over the hosts has done, sorted by host.

import type { Change, TkadmEvent } from '../../../lib/base/effects/events.js';
import type { TkadmError } from '../../../lib/base/errors/error.js';
import type { InventoryHost } from '../../../lib/model/config/config.js';
import { KUBELET_DIRECTORY, TKADM_DIRECTORY } from '../../../lib/model/paths.js';
import type { ClusterResult, HostAction, HostResult } from './result.js';

/** `shown` changes are the user's concern. `marks` must be made but are not worth showing. `records` can wait for a reason to run. */
export type Weight = 'shown' | 'marks' | 'records';

/** Their objects are the host's own: its Node and its pods. */
const ABOUT_THE_NODE: readonly HostAction[] = ['drain', 'label', 'remove'];
/** These mark the Nodes that have yet to follow the config. */
const RUNS_APPLY: readonly HostAction[] = ['change', 'verify-kubelets', 'settings'];
const OWN_CONFIG_MAP = /^ConfigMap kube-system\/tkadm-(?!config$)/;

export interface Ledger {
  /** Notes an event of one step. Without a host, the step is about the whole cluster. */
  note(host: string | undefined, action: HostAction, event: TkadmEvent): void;
  /** Notes a step that has not been rehearsed, and is sure to change something. */
  expect(host: string, action: HostAction, restart?: string): void;
  fail(error: TkadmError): void;
  failureOf(host: string): TkadmError | undefined;
  /** Whether a step made changes of these weights. What is left out matches any. */
  has(weights: readonly Weight[], action?: HostAction, host?: string): boolean;
  result(dryRun: boolean): ClusterResult;
}

export function createLedger(listed: readonly Pick<InventoryHost, 'name' | 'role'>[]): Ledger {
  const hosts = new Map(
    listed.map(({ name, role }) => [
      name,
      {
        name,
        role,
        actions: new Set<HostAction>(),
        restarts: new Set<string>(),
        changes: [] as HostResult['changes'][number][],
      },
    ]),
  );
  const shared: Change[] = [];
  const failures = new Map<string | undefined, TkadmError>();
  const seen = new Set<string>();
  const keyOf = (weight: Weight, action = '', host = ''): string => `${weight} ${action} ${host}`;

  function see(weight: Weight, action: HostAction, host: string | undefined): void {
    for (const key of [keyOf(weight), keyOf(weight, action), keyOf(weight, action, host)]) seen.add(key);
  }

  return {
    note(name, by, event): void {
      const host = hosts.get(name ?? '');
      if (event.kind === 'info' && event.topic === 'restarting' && event.subject) host?.restarts.add(event.subject);
      if (event.kind !== 'change') return;
      const { port, action, target, diff } = event;
      const weight = weightOf(by, event);
      see(weight, by, name);
      if (weight !== 'shown') return;
      if (!host || (port === 'cluster' && !ABOUT_THE_NODE.includes(by) && !target.startsWith('Node ')))
        shared.push({ port, action, target, diff });
      else {
        host.actions.add(by);
        host.changes.push({ port, action, target, diff, by });
      }
    },
    expect(name, action, restart): void {
      see('shown', action, name);
      hosts.get(name)?.actions.add(action);
      if (restart) hosts.get(name)?.restarts.add(restart);
    },
    fail: (error) => void failures.set(error.host, error),
    failureOf: (host) => failures.get(host),
    has: (weights, action, host) => weights.some((weight) => seen.has(keyOf(weight, action, host))),
    result: (dryRun) => ({
      dryRun,
      hosts: [...hosts.values()].map((host) => ({
        ...host,
        actions: [...host.actions],
        restarts: [...host.restarts],
        error: failures.get(host.name)?.toJSON(),
      })),
      changes: shared,
    }),
  };
}

function weightOf(by: HostAction, { port, target, diff = '' }: Change): Weight {
  if (port === 'host')
    return target.startsWith(TKADM_DIRECTORY) || target.startsWith(`${KUBELET_DIRECTORY}/tkadm-`) ? 'records' : 'shown';
  if (port !== 'cluster') return 'shown';
  const isMark =
    OWN_CONFIG_MAP.test(target) ||
    (target === 'ConfigMap kube-system/kubeadm-config' && !/^[-+](?! +(annotations:|tkadm\/))/m.test(diff)) ||
    target.startsWith('Secret kube-system/bootstrap-token-') ||
    (RUNS_APPLY.includes(by) && target.startsWith('Node '));
  return isMark ? 'marks' : 'shown';
}
