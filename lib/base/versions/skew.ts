import type { Problem } from '../errors/error.js';
import { parseVersion } from './version.js';

/** How many minor versions a kubelet may be behind the control plane. */
const MAX_KUBELET_LAG = 3;

/** What is wrong with this pair of versions under Kubernetes' skew policy, or nothing. Patch versions do not count. */
export function kubeletSkewProblem(versions: { kubelet: string; controlPlane: string }): Problem | undefined {
  const kubelet = parseVersion(versions.kubelet);
  const { major, minor } = parseVersion(versions.controlPlane);
  const lag = kubelet.major === major ? minor - kubelet.minor : (major - kubelet.major) * Number.POSITIVE_INFINITY;
  if (lag >= 0 && lag <= MAX_KUBELET_LAG) return undefined;
  const relation = lag < 0 ? 'newer than' : `more than ${MAX_KUBELET_LAG} minor versions behind`;
  return {
    message: `the kubelet (${versions.kubelet}) is ${relation} the control plane (${versions.controlPlane})`,
    hint: `Install a kubelet from ${major}.${Math.max(0, minor - MAX_KUBELET_LAG)} to ${major}.${minor}.`,
  };
}
