import { argValue } from '../../model/config/derived.js';
import type { ResolvedNode } from '../../model/config/resolved.js';
import { type Check, error, type Finding } from './check.js';

const HOSTNAME_LABEL = 'kubernetes.io/hostname';
const LONGEST_LABEL_VALUE = 63;

/** The kubelet puts the node's name in a label, and the API server refuses a Node whose label is too long. */
export function nodeNameLength({ name, kubeletExtraArgs }: ResolvedNode): Check {
  return {
    name: 'Hostname',
    async run(): Promise<Finding[]> {
      const hasOwnLabel = argValue(kubeletExtraArgs, 'node-labels')?.includes(`${HOSTNAME_LABEL}=`);
      if (name.length <= LONGEST_LABEL_VALUE || hasOwnLabel) return [];
      const message = `The node's name has ${name.length} characters, but its label ${HOSTNAME_LABEL} takes at most ${LONGEST_LABEL_VALUE}, so the node could not register`;
      const hint = `Give a shorter name with the config field \`nodeRegistration.name\`. To keep this one, set node-labels to ${HOSTNAME_LABEL}=SHORT-NAME in kubeletExtraArgs.`;
      return [error(message, hint)];
    },
  };
}
