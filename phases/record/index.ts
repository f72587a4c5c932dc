// The phases that keep the node's record of init or join. A preparation adds them to a whole run.

import type { Phase } from '../../lib/engine/phase.js';
import type { Patch } from '../../lib/model/patches/patch.js';
import { caPins } from '../../lib/model/pki/pins.js';
import { rememberPatches } from '../../lib/node/store/patches.js';
import { type NodeState, writeState } from '../../lib/node/store/state.js';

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
    async run({ host, done }): Promise<void> {
      await rememberPatches(host, patches);
      const pem = await host.readText(caPath);
      const ca = pem === undefined ? undefined : { path: caPath, pins: caPins(pem) };
      await writeState(host, { ...record, status: 'finished', phases: done, ca });
    },
  };
}

/** For a node where the workflow has finished. */
export function recordRerun(earlier: NodeState): Phase {
  return {
    name: 'record-finish',
    summary: "Add any phase that ran for the first time to this node's record",
    run: ({ host, done }) => writeState(host, { ...earlier, phases: [...new Set([...earlier.phases, ...done])] }),
  };
}
