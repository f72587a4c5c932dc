import { TkadmError } from '../../../lib/base/errors/error.js';
import type { PrepareContext, Workflow } from '../../../lib/engine/workflow.js';
import { hasEtcdNodes, withRole } from '../../../lib/model/plan/nodes.js';
import { requireRoot } from '../../../lib/node/checks/root.js';
import { recordOf } from '../../../lib/node/history/earlier-run.js';
import type { ObservedNode } from '../../../lib/node/observe/observe.js';
import { hasManifest, observeNode } from '../../../lib/node/observe/observe.js';
import { KEY_RECORD, KEY_RECORD_ENTRY } from '../../../lib/node/stored/key-record.js';
import type { InitResult } from '../init/prepare.js';
import { checkOwnFile } from '../join/own-file.js';
import type { Choice } from '../shared/built-in.js';
import { requireClustersKey } from './encryption-key.js';
import { etcdNode, foundedHere } from './etcd-node.js';
import { notJoinable, requireRightToFound, watchPeers } from './founding.js';
import { joinableServer, joining } from './joining.js';
import { showsCluster } from './peers.js';
import { openPlan, type Planned } from './planned.js';
import { reviving, settingUp } from './setting-up.js';
import { storedConfig, storedEntry, storedVersion } from './stored-cluster.js';

type Init = Workflow<InitResult>;

/** What init does with a planned file: found the cluster, join it, or stop. It writes nothing. */
export async function choosePlanned(context: PrepareContext, init: Init): Promise<Choice<InitResult> | undefined> {
  const { host, report, options, phases, isWhole } = context;
  if (options.executor) {
    const message = 'A planned file is for a node, and the process executor makes none';
    throw new TkadmError({ code: 'invalid-usage', message, hint: 'Leave out the executor.' });
  }
  const own = await checkOwnFile(context, 'init');
  if (!own || !isWhole) return undefined;
  const planned = await openPlan(context, own);
  if (phases.includes('preflight')) await requireRoot(host, report, planned.settings.node.ignorePreflightErrors);
  const observed = await observeNode(host);
  // Init's own preparation refuses a node of another making, and says what it is.
  if (!recordOf(observed) && observed.kubelet.memberOf !== undefined) return undefined;
  return own.role === 'etcd' ? asEtcdNode(planned, observed) : asControlPlane(planned, observed, init);
}

async function asEtcdNode(planned: Planned, observed: ObservedNode): Promise<Choice<InitResult>> {
  const earlier = observed.run;
  const wasFirst = earlier && foundedHere(observed);
  if (wasFirst) return etcdNode(planned, true);
  if (wasFirst === false || earlier?.status === 'finished')
    return etcdNode(atVersion(planned, JSON.parse(earlier?.settings.kubernetesVersion ?? '""') as string), false);
  return watchPeers(planned, async (answers, signal) => {
    if (answers.some((answer) => answer.kind === 'etcd' && showsCluster(answer)))
      return etcdNode(atVersion(planned, await storedVersion(planned, signal)), false);
    requireRightToFound(planned, answers);
    return etcdNode(planned, true);
  });
}

/** The cluster may have been upgraded since the file was made, and its etcd with it. */
function atVersion(planned: Planned, kubernetesVersion: string | undefined): Planned {
  const { given } = planned;
  return kubernetesVersion
    ? { ...planned, given: { ...given, cluster: { ...given.cluster, kubernetesVersion } } }
    : planned;
}

async function asControlPlane(planned: Planned, observed: ObservedNode, init: Init): Promise<Choice<InitResult>> {
  const earlier = observed.run;
  const { context, given, own, nodes } = planned;
  const [first] = withRole(nodes, 'control-plane');
  if (earlier?.workflow === 'join' || first?.name !== own.name) return joining(planned);
  if (earlier?.status === 'finished') {
    // A run that revived the cluster made no tokens, and the next must not make up for that.
    if (!hasEtcdNodes(given) || earlier.phases.includes('bootstrap-token')) return settingUp(planned, init);
    const attempts = { what: 'etcd', timeout: planned.settings.node.timeouts.etcdAPICall };
    return context.retry(attempts, (signal) => onEtcdNodes(planned, init, signal));
  }

  // Once a manifest is written, the cluster that the peers may have found is this node's own.
  const hasStarted =
    earlier !== undefined && hasManifest(observed, planned.settings.cluster.etcd.local ? 'etcd' : 'kube-apiserver');
  if (hasStarted && !hasEtcdNodes(given)) return settingUp(planned, init);

  return watchPeers(planned, async (answers, signal) => {
    const server = hasStarted ? undefined : joinableServer(planned, answers);
    if (server !== undefined) return joining(planned, server);
    if (!hasEtcdNodes(given)) {
      requireRightToFound(planned, answers);
      return settingUp(planned, init);
    }
    // With etcd nodes there is one cluster whatever this node does, and etcd says whether it is set up.
    const servers = answers.filter((answer) => answer.kind === 'API server' && showsCluster(answer));
    if (servers.length > 0 && !hasStarted) throw notJoinable(servers, own.name);
    return onEtcdNodes(planned, init, signal);
  });
}

async function onEtcdNodes(planned: Planned, init: Init, signal: AbortSignal): Promise<Choice<InitResult>> {
  const stored = await storedConfig(planned, signal);
  if (!stored) return settingUp(planned, init);
  await requireClustersKey(planned, stored.cluster, () =>
    storedEntry(planned, KEY_RECORD, KEY_RECORD_ENTRY, { signal }),
  );
  return reviving(planned, init, stored);
}
