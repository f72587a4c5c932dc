// What upgrades and `apply` see to first. The API server may be down until then, so this goes by the node's files alone.

import type { SessionOptions } from '../../lib/engine/session.js';
import { withSession } from '../../lib/engine/session.js';
import type { PrepareContext } from '../../lib/engine/workflow.js';
import { requireNode } from '../../lib/node/changes/open.js';
import { runningKubelet } from '../../lib/node/kubelet/service.js';
import type { RunChoices } from '../../lib/node/observe/settings.js';
import { rollOut, settleRollout } from '../../lib/node/rollout/rollout.js';
import type { RolloutContext } from '../../lib/node/rollout/step.js';
import { createEtcdClient } from '../../lib/ports/etcd/client.js';
import { readHealth } from '../../lib/ports/etcd/health.js';

type Ports = Pick<PrepareContext, 'host' | 'cluster' | 'report' | 'clock' | 'signal'>;

/**
 * Finishes or undoes a rollout that was stopped on this node, if there is one. Upgrades and `apply` begin with this,
 * but their dry runs cannot, and may need the API server that it brings back.
 */
export function resumeRollout(options: SessionOptions = {}): Promise<void> {
  return withSession(options, async ({ host, cluster, gate, lock }) => {
    await lock();
    await resumeNode({ ...gate, host, cluster }, {});
  });
}

export async function resumeNode(ports: Ports, choices: RunChoices): Promise<void> {
  const { observed, node } = await requireNode(ports, choices);
  const etcd = {
    health: () => readHealth(createEtcdClient({ host: ports.host, cluster: ports.cluster }), ports.signal),
  };
  const context = { ...ports, etcd, config: { cluster: observed.cluster, node, given: {} } };
  await settleRollout(context);
  if (node.role === 'control-plane') await reviveKubelet(context);
}

/** A kubelet that has started without its config runs no static pods, so there may be no API server to ask. */
async function reviveKubelet(context: RolloutContext): Promise<void> {
  const { host, report } = context;
  if (host.locate('/') !== '/' || !(await runningKubelet(host))?.isStandalone) return;
  report.warn("The kubelet runs without this node's config, so the control plane here is down until it is restarted");
  await rollOut(context, [{ name: 'kubelet', files: [] }]);
}
