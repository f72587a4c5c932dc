import { definePhase, type Phase } from '../lib/engine/phase.js';
import { CONTROL_PLANE_PODS } from '../lib/node/diagnosis/wait.js';

/** Waits until the API is ready and the other components are healthy, and names the cause if one cannot start. */
export const waitControlPlane: Phase = definePhase({
  name: 'wait-control-plane',
  summary: 'Wait until the control plane is healthy',
  when: ({ config }) => config.node.role === 'control-plane' || 'this node is a worker',
  run: ({ executor }) => executor.waitUntilHealthy(CONTROL_PLANE_PODS),
});
