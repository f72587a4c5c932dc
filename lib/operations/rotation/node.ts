// Brings one node to the stage that a rotation is at.

import { contextFor, type SessionOptions, withSession } from '../../engine/session.js';
import { COMPONENT_NAMES } from '../../model/components/catalog.js';
import { manifestPath } from '../../model/paths.js';
import type { Step } from '../../model/steps.js';
import { merged } from '../../node/changes/certificates.js';
import { observeNode, requireIntact } from '../../node/observe/observe.js';
import { nodeSettingsOf } from '../../node/observe/settings.js';
import { restartOtherPod } from '../../node/rollout/end-pods.js';
import { rollOut } from '../../node/rollout/rollout.js';
import { writeChanges } from '../../node/rollout/step.js';
import { RESTARTS_DUE } from '../../node/store/records.js';
import { recall, remember } from '../../node/store/store.js';
import { printRecord } from '../../ports/host/records.js';
import type { NodeContext, Procedure, RotatingNode } from './procedure.js';

/** Opens a session on a node, with the config that its own files tell. */
export function withNode<T>(options: SessionOptions, work: (node: NodeContext) => Promise<T>): Promise<T> {
  return withSession(options, async (session) => {
    const observed = await observeNode(session.host);
    requireIntact(observed, COMPONENT_NAMES.map(manifestPath));
    const config = { cluster: observed.cluster, node: await nodeSettingsOf(session.host, observed), given: {} };
    return work({ ...contextFor(session, config), observed });
  });
}

/** Returns whether there was anything to do. */
export async function rotateNode(node: RotatingNode, { onNode }: Procedure): Promise<boolean> {
  const { host } = node;
  let owed: readonly string[] = (await recall(host, RESTARTS_DUE))?.programs ?? [];
  let hasWorked = false;
  async function restart(steps: readonly Step[]): Promise<void> {
    const all = merged([...steps, ...owed.map((name) => ({ name, files: [] }))]);
    await takeSteps(node, all);
    await host.remove(RESTARTS_DUE.path);
    owed = [];
    hasWorked = true;
  }

  for (const plan of onNode) {
    const { files = [], restarts = [], steps = [], settled } = await plan(node);
    if (files.length + restarts.length + steps.length === 0) continue;
    owed = [...new Set([...owed, ...restarts])];
    // Once the files are right, nothing else would tell a later run that these have not read them.
    if (owed.length > 0) await remember(host, RESTARTS_DUE, printRecord(RESTARTS_DUE, { programs: [...owed] }));
    await writeChanges(host, files);
    await restart(steps);
    await settled?.();
  }
  if (owed.length > 0) await restart([]);
  return hasWorked;
}

async function takeSteps(node: RotatingNode, steps: readonly Step[]): Promise<void> {
  const isKnown = ({ name }: Step): boolean => name === 'kubelet' || COMPONENT_NAMES.includes(name);
  if (!node.dryRun) {
    await rollOut(node, steps.filter(isKnown), { isRepair: true });
    for (const { name } of steps.filter((step) => !isKnown(step))) await restartOtherPod(node, name);
    return;
  }
  // A rollout would ask etcd and the runtime, and a preview must work while they are down.
  for (const { name, files } of steps) {
    await writeChanges(node.host, files);
    node.report.info(`Restarting ${name}`, { topic: 'restarting', subject: name });
  }
}

export function hasComponent({ observed }: Pick<RotatingNode, 'observed'>, name: string): boolean {
  return name === 'kubelet' || observed.manifests.has(name);
}
