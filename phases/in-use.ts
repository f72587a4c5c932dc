// How init's phases write to a cluster that is in use, where an administrator may have edited anything.

import type { KubernetesObject, V1ConfigMap } from '@kubernetes/client-node';
import { together } from '../lib/base/effects/together.js';
import type { PhaseContext } from '../lib/engine/phase.js';
import type { ResolvedConfig } from '../lib/model/config/resolved.js';
import { refOf } from '../lib/model/objects/refs.js';

type Context = Pick<PhaseContext, 'config' | 'stored' | 'cluster'>;

/** Makes the objects as they are given. A cluster in use only gets those that it lacks. */
export async function ensureObjects({ cluster, stored }: Context, objects: readonly KubernetesObject[]): Promise<void> {
  await together(objects.map((object) => cluster.ensure(object, { policy: stored ? 'create' : 'own' })));
}

/** Makes a ConfigMap. In one that is in use it writes only the keys that the caller's config changes, and returns those. */
export async function ensureConfigMap(
  { config, stored, cluster }: Context,
  render: (config: ResolvedConfig) => V1ConfigMap,
): Promise<string[]> {
  const wanted = render(config);
  const live = await cluster.ensure(wanted, { policy: stored ? 'create' : 'own' });
  if (!stored) return [];
  const before = render(stored).data;
  const changed = Object.entries(wanted.data ?? {}).filter(
    ([key, text]) => live.data?.[key] === undefined || (text !== before?.[key] && text !== live.data[key]),
  );
  if (changed.length > 0) await cluster.update(refOf(wanted), () => ({ data: Object.fromEntries(changed) }));
  return changed.map(([key]) => key);
}
