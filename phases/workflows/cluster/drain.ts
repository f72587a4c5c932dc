import type { V1Node } from '@kubernetes/client-node';

/** How long a node's pods may take to be evicted, unless the caller says. */
export const DRAIN_TIMEOUT = 300_000;

/** Whether the node's kubelet has stopped reporting. It would not confirm that an evicted pod is gone. */
export function isDown({ status }: V1Node): boolean {
  return status?.conditions?.find(({ type }) => type === 'Ready')?.status === 'Unknown';
}
