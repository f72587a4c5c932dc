// What upgrades and `apply` see to first. The API server may be down until then, so this goes by the node's files alone.

import type { Phase, RunRequest } from '../../../lib/engine/phase.js';
import type { PrepareContext, Workflow } from '../../../lib/engine/workflow.js';
import type { ResolvedNode } from '../../../lib/model/config/resolved.js';
import { requireNode } from '../../../lib/node/changes/open.js';
import { runsNoPods } from '../../../lib/node/kubelet/service.js';
import type { RunChoices } from '../../../lib/node/observe/settings.js';
import { digestOf } from '../../../lib/node/rollout/request.js';
import { rollOut } from '../../../lib/node/rollout/rollout.js';
import { settleRollout } from '../../../lib/node/rollout/settle.js';
import { readJournal } from '../../../lib/node/store/journal.js';
import type { HostPort } from '../../../lib/ports/host/port.js';
import { builtIn } from './built-in.js';

function stoppedRollout(request: RunRequest | undefined): Phase {
  return {
    name: 'resume-rollout',
    summary: 'Finish or undo the rollout that an earlier run left',
    when: async ({ host }) => (await readJournal(host)) !== undefined || 'there is none',
    run: async (context) => settleRollout(context, request && (await digestOf(context.host, request))),
  };
}

const kubeletService: Phase = {
  name: 'revive-kubelet',
  summary: 'Restart the kubelet with its config, so that it runs the control plane again',
  when: async ({ host, config }) => (await isCutOff(host, config.node)) || 'it has its config',
  run: async (context) => void (await rollOut(context, [{ name: 'kubelet', files: [] }], { isRepair: true })),
};

/** The workflow that brings this node to where a change can start from, unless it is there. */
export async function resuming(
  context: Pick<PrepareContext, 'host' | 'report' | 'options'> & Partial<RunRequest>,
  choices: RunChoices,
): Promise<Workflow | undefined> {
  const { host, workflow, given, options } = context;
  const { observed, node } = await requireNode(context, choices);
  const isStopped = (await readJournal(host)) !== undefined;
  if (!isStopped && !(await isCutOff(host, node))) return undefined;
  const question = isStopped
    ? 'An earlier rollout was stopped halfway. Finish or undo it first, which may restart components?'
    : 'The kubelet is not given its config, so the control plane is down. Restart it first?';
  return builtIn({
    name: 'resume',
    question: () => ({ question }),
    phases: [stoppedRollout(workflow && given && { workflow, given, options }), kubeletService],
    prepare: async () => ({ config: { cluster: observed.cluster, node, given: {} } }),
    result: () => ({}),
  });
}

/** On a worker, a kubelet without its config can wait until the cluster has been asked. */
async function isCutOff(host: HostPort, { role }: ResolvedNode): Promise<boolean> {
  return role === 'control-plane' && host.locate('/') === '/' && runsNoPods(host);
}
