// The first planned control plane, when it finds no API server, runs init.

import type { Phase } from '../../../lib/engine/phase.js';
import type { Workflow } from '../../../lib/engine/workflow.js';
import { BOOTSTRAPPERS_GROUP } from '../../../lib/model/objects/rbac.js';
import { hasEtcdNodes } from '../../../lib/model/plan/nodes.js';
import { entryOf, SEALED_ETCD_TOKEN, SEALED_TOKEN, sealedTokenName } from '../../../lib/model/plan/sealing.js';
import type { ClusterPort } from '../../../lib/ports/cluster/port.js';
import { planKeys } from '../../planned/keys.js';
import { approver, ETCD_NODES_GROUP, etcdNodeRights } from '../../planned/rights.js';
import type { InitResult } from '../init/prepare.js';
import type { Choice } from '../shared/built-in.js';
import type { Planned } from './planned.js';
import type { StoredConfig } from './stored-cluster.js';

/** Init with the plan's keys and tokens. */
export function settingUp({ given, opened }: Planned, init: Workflow<InitResult>): Choice<InitResult> {
  const [first = {}, ...others] = given.init?.bootstrapTokens ?? [];
  const token = entryOf(opened, SEALED_TOKEN);
  const bootstrapTokens = [
    ...(first.token && first.token !== token ? [{ token }, first] : [{ ...first, token }]),
    ...others.map((settings, index) => ({
      ...settings,
      token: settings.token ?? opened.get(sealedTokenName(index + 1)),
    })),
    // It never expires, so that an etcd node can be rebuilt. Whoever has it can write to etcd anyway.
    ...(hasEtcdNodes(given) ? [entryOf(opened, SEALED_ETCD_TOKEN)] : []).map((etcdToken) => ({
      token: etcdToken,
      ttl: '0s',
      description: "For the plan's etcd nodes to register with",
      groups: [BOOTSTRAPPERS_GROUP, ETCD_NODES_GROUP],
    })),
  ];
  const phases = init.phases.flatMap((phase) => (phase.name === 'bootstrap-token' ? [etcdNodeRights, phase] : phase));
  return {
    config: { ...given, init: { ...given.init, bootstrapTokens } },
    workflow: {
      ...init,
      phases: phases.toSpliced(phases.findIndex(({ name }) => name === 'preflight') + 1, 0, planKeys),
      result: async (context) => ({
        ...(await init.result(context)),
        planned: { role: 'control-plane', isFirst: true },
      }),
    },
  };
}

/** Init on etcd nodes that hold a cluster already. The file may be years old, so what is stored counts, and stays. */
export function reviving(planned: Planned, init: Workflow<InitResult>, stored: StoredConfig): Choice<InitResult> {
  const { config, workflow } = settingUp(planned, init);
  const phases = workflow.phases.map((phase): Phase => {
    if (phase.name === 'addon') return onlyCreating(phase);
    if (phase.name === 'bootstrap-token') return approver;
    const isDone = ['upload-config', 'etcd-node-rights'].includes(phase.name);
    return isDone ? { ...phase, when: () => 'etcd holds the cluster already' } : phase;
  });
  return { config: { ...config, ...stored }, workflow: { ...workflow, phases } };
}

function onlyCreating(phase: Phase): Phase {
  const keeping = (cluster: ClusterPort): ClusterPort => ({
    ...cluster,
    ensure: (object, options) => cluster.ensure(object, { ...options, policy: 'create' }),
  });
  return {
    ...phase,
    run: (context) => phase.run?.({ ...context, cluster: keeping(context.cluster) }),
    children: phase.children?.map(onlyCreating),
  };
}
