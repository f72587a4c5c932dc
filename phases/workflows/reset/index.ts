import { definePhase, type Phase } from '../../../lib/engine/phase.js';
import type { Workflow } from '../../../lib/engine/workflow.js';
import { resolveReset } from '../../../lib/model/documents/maintenance.js';
import { requireRoot } from '../../../lib/node/checks/root.js';
import { unlessUnreadable } from '../../../lib/node/history/earlier-run.js';
import { needsKubelet } from '../../../lib/ports/executor/port.js';
import { cleanupNode } from '../../reset/cleanup-node.js';
import { findLeftovers } from '../../reset/leftovers.js';
import { prepareProcessReset } from '../../reset/processes.js';
import { removeEtcdMember } from '../../reset/remove-etcd-member.js';
import { type BuiltInWorkflow, builtIn } from '../shared/built-in.js';
import type { PhasePaths } from '../shared/paths.js';
import { prepareReset } from './prepare.js';

/** What reset returns. */
export interface ResetResult {
  readonly nodeName: string;
}

const resetPreflight: Phase = definePhase({
  name: 'preflight',
  summary: 'Check that the user is root',
  when: needsKubelet,
  run: ({ host, report, config }) => requireRoot(host, report, config.node.ignorePreflightErrors),
});

/** As in kubeadm, the question belongs to preflight, which a control plane of processes does not have. */
const resetQuestion: BuiltInWorkflow['question'] = async ({ given, host, phases, options }) => {
  const { force, certificatesDir } = resolveReset(given).reset;
  if (force || options.executor || !phases.includes('preflight')) return undefined;
  // Without root they cannot be listed, and preflight is about to say so.
  const found = phases.includes('cleanup-node') ? await unlessUnreadable(findLeftovers(host, certificatesDir)) : [];
  const also = found?.length ? `, and also these:\n  ${found.join('\n  ')}\n` : '. ';
  return {
    question: `This deletes the node's keys, pods and etcd data${also}Reset it?`,
  };
};

/** Undoes init or join on this host, and deletes its keys and its etcd data. */
export const reset: Workflow<ResetResult, PhasePaths['reset']> = builtIn({
  name: 'reset',
  phases: [resetPreflight, removeEtcdMember, cleanupNode],
  runSettings: (config) => config.reset,
  question: resetQuestion,
  prepare: prepareReset,
  prepareProcesses: prepareProcessReset,
  result: ({ config }) => ({ nodeName: config.node.name }),
});
