// The phases that keep the node's record of init or join. A preparation adds them to a whole run.

import { kubeletConfig } from '../../componentconfigs/kubelet.js';
import { together } from '../../lib/base/effects/together.js';
import type { Phase, PhaseContext } from '../../lib/engine/phase.js';
import type { Patch } from '../../lib/model/patches/patch.js';
import { caPins } from '../../lib/model/pki/pins.js';
import { desiredNode } from '../../lib/node/desired/desired.js';
import { rememberPatches } from '../../lib/node/store/patches.js';
import { type NodeState, writeState } from '../../lib/node/store/state.js';
import { rememberWritten } from '../../lib/node/store/written.js';
import { gatherSurroundings } from '../../lib/ports/files/surroundings.js';

/** What a run sets out to do. */
export interface RunRecord extends Pick<NodeState, 'workflow' | 'found' | 'settings' | 'discovery'> {
  readonly caPath: string;
  readonly patches: readonly Patch[];
}

const STARTED_NODE = ['wait-control-plane', 'kubelet-wait-bootstrap', 'kubelet-finalize'];

export function recordStart({ caPath, patches, ...record }: RunRecord): Phase {
  return {
    name: 'record-start',
    summary: `Record that ${record.workflow} has begun on this node`,
    run: ({ host }) => writeState(host, { ...record, status: 'unfinished', phases: [] }),
  };
}

export function recordFinish({ caPath, patches, ...record }: RunRecord): Phase {
  return {
    name: 'record-finish',
    summary: `Record that ${record.workflow} has finished on this node`,
    when: ({ done }) =>
      done.some((path) => STARTED_NODE.includes(path)) || 'this run only wrote files, which the next may still correct',
    async run(context): Promise<void> {
      const { host, done, executor } = context;
      await rememberPatches(host, patches);
      if (executor.kind === 'static-pod') await recordWritten(context, patches);
      const pem = await host.readText(caPath);
      const ca = pem === undefined ? undefined : { path: caPath, pins: caPins(pem) };
      await writeState(host, { ...record, status: 'finished', phases: done, ca });
    },
  };
}

/** Notes what the config made of each file, so that a later change can tell that from an edit. */
async function recordWritten({ config, host }: PhaseContext, patches: readonly Patch[]): Promise<void> {
  const surroundings = await gatherSurroundings(host, config.cluster, config.node.proxyVariables);
  const given = { kubelet: kubeletConfig.resolve(config) };
  const { components, kubelet = {} } = desiredNode({ ...config, given }, { surroundings }, { patches });
  await rememberWritten(host, 'kubelet', kubelet);
  await together(components.map(({ name, pod }) => rememberWritten(host, name, pod)));
}

/** For a node where the workflow has finished. */
export function recordRerun(earlier: NodeState): Phase {
  return {
    name: 'record-finish',
    summary: "Add any phase that ran for the first time to this node's record",
    run: ({ host, done }) => writeState(host, { ...earlier, phases: [...new Set([...earlier.phases, ...done])] }),
  };
}
