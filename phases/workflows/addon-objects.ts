import type { KubernetesObject } from '@kubernetes/client-node';
import type { Phase } from '../../lib/engine/phase.js';
import type { SessionOptions } from '../../lib/engine/session.js';
import type { Config } from '../../lib/model/config/config.js';
import { coreDnsObjects } from '../addon/coredns.js';
import { kubeProxyObjects } from '../addon/kube-proxy.js';
import { run } from './run/run.js';

/** Which addon, for which cluster. */
export interface AddonObjectsOptions extends SessionOptions {
  readonly addon: 'coredns' | 'kube-proxy';
  readonly config?: Config;
}

/**
 * The API objects that an addon's phase would give a new cluster, with patches applied. It asks no cluster, and leaves
 * out the host's proxy variables, which may hold a password.
 */
export async function addonObjects({ addon, ...options }: AddonObjectsOptions): Promise<KubernetesObject[]> {
  let objects: KubernetesObject[] = [];
  const describe: Phase = {
    name: addon,
    summary: `Describe ${addon}`,
    async run(context): Promise<void> {
      const config = { ...context.config, node: { ...context.config.node, proxyVariables: [] } };
      objects = await (addon === 'coredns' ? coreDnsObjects : kubeProxyObjects)({ ...context, config });
    },
  };
  // It changes nothing, so it should neither need the host's lock nor keep it from another run.
  await run([describe], { ...options, dryRun: true });
  return objects;
}
