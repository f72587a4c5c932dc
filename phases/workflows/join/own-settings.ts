// A node is repaired with the command that `token create --print-join-command` prints, which says nothing of the node's
// own settings. These keep them.

import { redact } from '../../../lib/base/effects/redact.js';
import type { Problem } from '../../../lib/base/errors/error.js';
import type { PrepareContext } from '../../../lib/engine/workflow.js';
import type { Config } from '../../../lib/model/config/config.js';
import { argValue } from '../../../lib/model/config/derived.js';
import { mergeConfig } from '../../../lib/model/config/merge.js';
import type { ResolvedNode } from '../../../lib/model/config/resolved.js';
import { applyPatches } from '../../../lib/model/patches/apply.js';
import type { Patch } from '../../../lib/model/patches/patch.js';
import { KUBELET_CONFIG, KUBELET_FLAGS } from '../../../lib/model/paths.js';
import { differingKeys } from '../../../lib/node/desired/meaning.js';
import { alreadySetUp } from '../../../lib/node/history/earlier-run.js';
import type { ObservedNode } from '../../../lib/node/observe/observe.js';
import type { NodeState } from '../../../lib/node/store/state.js';

const REMEMBERED = ['name', 'criSocket', 'taints', 'kubeletExtraArgs'];

/** The given config, with what it leaves out about a node that has joined. A JoinConfiguration file says it all. */
export function withOwnSettings(
  { given, isWhole }: PrepareContext,
  observed: ObservedNode,
  earlier: NodeState | undefined,
): Config {
  if (!isWhole || given.plan || given.source?.positions.join || earlier?.status === 'unfinished') return given;
  const own = earlier ? recorded(earlier) : fromKubeletFiles(observed);
  const stated = new Map(Object.entries(given.join?.nodeRegistration ?? {}));
  const silent = Object.entries(own).filter(([field]) => stated.get(field) === undefined);
  return silent.length === 0 ? given : mergeConfig(given, { join: { nodeRegistration: Object.fromEntries(silent) } });
}

function recorded({ settings }: NodeState): Record<string, unknown> {
  return Object.fromEntries(
    REMEMBERED.flatMap((field) => {
      const json = settings[`nodeRegistration.${field}`];
      return json === undefined ? [] : [[field, JSON.parse(json)]];
    }),
  );
}

/** The name is the one that the kubelet would use. Its certificate's may be that of the host that this is a copy of. */
function fromKubeletFiles({ kubelet, criSocket }: ObservedNode): Record<string, unknown> {
  return kubelet.flags ? { name: argValue(kubelet.flags, 'hostname-override'), criSocket } : {};
}

/** On a node with no record, refuses kubelet flags and patches that its files lack: a repair keeps those files. */
export function refuseOtherSettings(observed: ObservedNode, node: ResolvedNode, patches: readonly Patch[]): void {
  const { flags, config } = observed.kubelet;
  const patched = Object.keys(config).length > 0 ? applyPatches('kubeletconfiguration', config, patches) : config;
  const problems: Problem[] = [
    ...node.kubeletExtraArgs
      .filter(({ name, value }) => flags?.every((flag) => flag.name !== name || flag.value !== value))
      .map(({ name, value }) => ({
        subject: 'nodeRegistration.kubeletExtraArgs',
        message: redact(`has --${name}=${value}, and ${KUBELET_FLAGS} does not`),
      })),
    ...differingKeys(config, patched).map((field) => ({
      subject: 'patches',
      message: `would change ${field} in ${KUBELET_CONFIG}`,
    })),
  ];
  if (problems.length > 0) throw alreadySetUp('this node has joined with other kubelet settings', problems);
}
