import { needsKubelet } from '../../lib/executor/port.js';
import { requireRoot } from '../../lib/preflight/root.js';
import { definePhase, type Phase } from '../../lib/workflow/phase.js';
import type { Workflow } from '../../lib/workflow/workflow.js';
import { cleanupNode } from './cleanup-node.js';
import { prepareReset } from './prepare.js';
import { prepareProcessReset } from './processes.js';
import { removeEtcdMember } from './remove-etcd-member.js';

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

/** Undoes init or join on this host, and deletes its keys and its etcd data. It does not ask first. */
export const reset: Workflow<ResetResult> = {
  name: 'reset',
  phases: [resetPreflight, removeEtcdMember, cleanupNode],
  runSettings: (config) => config.reset,
  prepare: prepareReset,
  prepareProcesses: prepareProcessReset,
  result: ({ config }) => ({ nodeName: config.node.name }),
};
