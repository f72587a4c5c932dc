import { definePhase, type Phase } from '../lib/engine/phase.js';
import { COMPONENT_NAMES } from '../lib/model/components/catalog.js';

/** Waits until the API is ready and the other components are healthy, and names the cause if one cannot start. */
export const waitControlPlane: Phase = definePhase({
  name: 'wait-control-plane',
  summary: 'Wait until the control plane is healthy',
  needs: 'host',
  when: ({ config }) => config.node.role === 'control-plane' || 'this node is a worker',
  run: ({ executor }) => executor.waitUntilHealthy(COMPONENT_NAMES),
});
