// What another config needs when it follows an init that never finished.

import { isDeepStrictEqual } from 'node:util';
import type { Phase, PhaseContext } from '../../../lib/engine/phase.js';
import type { PrepareContext } from '../../../lib/engine/workflow.js';
import { etcdComponent } from '../../../lib/model/components/etcd.js';
import { argValue } from '../../../lib/model/config/derived.js';
import type { ResolvedConfig } from '../../../lib/model/config/resolved.js';
import { runChecks } from '../../../lib/node/checks/check.js';
import { directoryAvailable } from '../../../lib/node/checks/files.js';
import { alreadySetUp } from '../../../lib/node/history/earlier-run.js';
import { rotatedCertificatePath } from '../../../lib/node/kubelet/certificate.js';
import type { ObservedNode } from '../../../lib/node/observe/observe.js';
import { endControlPlanePods, runsPods } from '../../../lib/node/rollout/early-pods.js';
import { differences } from '../../../lib/node/store/settings.js';
import type { NodeState } from '../../../lib/node/store/state.js';

const NAME = 'nodeRegistration.name';
const DATA_FOLDER = 'etcd.local.dataDir';

function recorded<T = string>({ settings }: NodeState, path: string): T | undefined {
  return settings[path] === undefined ? undefined : JSON.parse(settings[path]);
}

export function isCorrected(earlier: NodeState, now: Pick<NodeState, 'found' | 'settings'>): boolean {
  const isSameProxy = isDeepStrictEqual(earlier.found.proxyVariables ?? [], now.found.proxyVariables ?? []);
  return !isSameProxy || differences(earlier.settings, now.settings).length > 0;
}

/** Refuses a correction that would harm something. It writes nothing. */
export async function checkCorrection(
  { host, report, signal, phases }: PrepareContext,
  { cluster, node }: ResolvedConfig,
  { kubelet }: ObservedNode,
  earlier: NodeState,
): Promise<void> {
  const name = recorded(earlier, NAME);
  if (name !== node.name && kubelet.memberOf !== undefined)
    throw alreadySetUp(`this node has registered under the name ${name}`);
  // Preflight takes what is in the data folder for the earlier run's, which is true only of that run's folder.
  const folder = cluster.etcd.local?.dataDir;
  if (folder !== undefined && folder !== recorded(earlier, DATA_FOLDER) && phases.includes('preflight'))
    await runChecks([directoryAvailable(host, folder)], report, node.ignorePreflightErrors, signal);
}

/** Clears away what the earlier config started and this one does not take over. Keys and etcd's data stay. */
export function clearEarlierConfig(earlier: NodeState): Phase {
  return {
    name: 'clear-earlier-config',
    summary: 'Stop what the config of the unfinished init started',
    run: (context) => clearAway(context, earlier),
  };
}

async function clearAway(context: PhaseContext, earlier: NodeState): Promise<void> {
  const { config, host, executor, report } = context;
  const name = recorded(earlier, NAME);
  await endControlPlanePods(context, name);
  if (recorded(earlier, DATA_FOLDER) !== undefined && config.cluster.etcd.external) await executor.remove('etcd');
  // Only a link, which the kubelet would prefer to the certificate in its new name.
  if (name !== config.node.name) await host.remove(rotatedCertificatePath(config));
  const kept = config.node.bootstrapTokens.map(({ token }) => token?.slice(0, 6));
  for (const id of recorded<string[]>(earlier, 'bootstrapTokens') ?? []) {
    if (kept.includes(id)) continue;
    report.warn(`The token ${id} of the earlier config is still valid, if that run got as far as making it`, {
      hint: `Once init has finished, run \`tkadm token delete ${id}\`.`,
    });
  }
}

/** etcd keeps the peer URL of its first start, and would send the next control plane to that earlier address. */
export const updateEtcdAddress: Phase = {
  name: 'etcd-address',
  summary: "Update etcd's peer address, if it has changed since the unfinished init",
  when: ({ done }) =>
    (done.includes('etcd/local') && done.includes('wait-control-plane')) || 'this run started no etcd',
  run: setPeerAddress,
};

async function setPeerAddress(context: PhaseContext): Promise<void> {
  const { config, etcd } = context;
  if (!runsPods(context)) return;
  const peerUrls = argValue(etcdComponent(config).args, 'initial-advertise-peer-urls')?.split(',');
  // Init does not need to reach etcd otherwise, and in a dry run it may be down.
  const [member, ...others] = await etcd
    .using({ timeout: 1_000 })
    .members()
    .catch(() => []);
  if (peerUrls && member && others.length === 0) await etcd.setPeerUrls(member, peerUrls);
}
