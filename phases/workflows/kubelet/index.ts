import { parseVersion, withV } from '../../../lib/base/versions/version.js';
import type { Phase } from '../../../lib/engine/phase.js';
import type { PrepareContext, Prepared, Workflow } from '../../../lib/engine/workflow.js';
import { invalidConfig } from '../../../lib/model/config/report.js';
import { resolveUpgrade } from '../../../lib/model/documents/maintenance.js';
import { requireNode } from '../../../lib/node/changes/open.js';
import { defaultVersion } from '../../../lib/node/defaults/version.js';
import type { RunChoices } from '../../../lib/node/observe/settings.js';
import { findInstallation } from '../../../lib/node/prepare/kubelet/installation.js';
import { readJournal } from '../../../lib/node/store/journal.js';
import { refusedUnderRoot } from '../../../lib/ports/host/rooted.js';
import { builtIn } from '../shared/built-in.js';
import { resuming } from '../shared/resume.js';
import { isKubeletRestart, replace } from './replace.js';

const fetch: Phase = {
  name: 'fetch-kubelet',
  summary: 'Get the new kubelet onto the node',
  async run(context): Promise<void> {
    const wanted = context.config.cluster.kubernetesVersion;
    const { installer, isRight } = await findInstallation(context.host, wanted);
    if (!isRight) await installer.fetch(context, wanted);
  },
};

/**
 * Gets the kubelet of `cluster.kubernetesVersion` ready on a node, in the way that the present one was installed. It
 * changes nothing that runs, and fails if that kubelet cannot be had.
 */
export const fetchKubelet: Workflow = { name: 'fetch kubelet', phases: [fetch], prepare, result: () => ({}) };

/** Installs the kubelet of `cluster.kubernetesVersion` on a node, restarts it, and waits until it is healthy. */
export const replaceKubelet: Workflow = builtIn({
  name: 'replace kubelet',
  phases: [replace],
  async first(context): Promise<Workflow | undefined> {
    const journal = await readJournal(context.host);
    return journal && !isKubeletRestart(journal) ? resuming(context, choicesOf(context)) : undefined;
  },
  prepare,
  result: () => ({}),
});

async function prepare(context: PrepareContext): Promise<Prepared> {
  const { given, host } = context;
  if (host.locate('/') !== '/') throw refusedUnderRoot('replace the kubelet', host.locate('/'));
  const named = given.cluster?.kubernetesVersion;
  if (!named) {
    const hint = 'Give the version of the kubelet that the node is to get.';
    throw invalidConfig([{ subject: 'kubernetesVersion', message: 'is needed', hint }]);
  }
  const kubernetesVersion = withV((await defaultVersion(context, { cluster: { kubernetesVersion: named } })) ?? named);
  parseVersion(kubernetesVersion);
  const { observed, node } = await requireNode(context, choicesOf(context));
  return { config: { cluster: { ...observed.cluster, kubernetesVersion }, node, given: {} } };
}

function choicesOf({ given }: PrepareContext): RunChoices {
  const { timeouts, node } = resolveUpgrade({ upgrade: given.upgrade }).upgrade;
  return { timeouts, ignorePreflightErrors: node?.ignorePreflightErrors };
}
