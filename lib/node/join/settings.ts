// Reads what join's `prepare` has put in the config.

import { TkadmError } from '../../base/errors/error.js';
import type { PhaseContext } from '../../engine/phase.js';
import { featureGate } from '../../model/config/derived.js';
import type { KubeconfigEntry } from '../../model/kubeconfig/document.js';

type Configured = Pick<PhaseContext, 'config'>;

/** What discovery found out. */
export function joinSettings({ config }: Configured): {
  readonly caCertPath: string;
  readonly discovered: KubeconfigEntry;
} {
  const { caCertPath, discovered } = config.node.join ?? {};
  if (caCertPath !== undefined && discovered) return { caCertPath, discovered };
  throw new TkadmError({
    code: 'invalid-phase',
    message: 'This phase needs the discovery that join starts with',
    hint: 'Run it in the join workflow.',
  });
}

/** The cluster's CA, in PEM. */
export function discoveredCa(context: Configured): string {
  return caOf(joinSettings(context).discovered);
}

export function caOf({ cluster }: KubeconfigEntry): string {
  return Buffer.from(cluster['certificate-authority-data'] ?? '', 'base64').toString();
}

export function otherCa(path: string): TkadmError {
  const hint = 'Move it away, or run `tkadm reset` to clear what the other cluster left.';
  return new TkadmError({ code: 'other-ca', message: `${path} belongs to another cluster`, hint });
}

/** Whether this node's kubelet talks to its own API server, and so gets no certificate before that is up. */
export function hasLocalKubelet({ config }: Configured): boolean {
  return config.node.role === 'control-plane' && featureGate(config.cluster, 'ControlPlaneKubeletLocalMode');
}
