import { kubeletConfig } from '../../componentconfigs/kubelet.js';
import type { RawDocument } from '../../lib/base/yaml/value.js';
import type { PhaseContext } from '../../lib/engine/phase.js';
import { LEAVES } from '../../lib/model/catalogs/certificates.js';
import { NO_SURROUNDINGS } from '../../lib/model/components/surroundings.js';
import type { ResolvedCluster } from '../../lib/model/config/resolved.js';
import { namesOf } from '../../lib/model/pki/verify.js';
import { desiredNode, podIn } from '../../lib/node/desired/desired.js';
import { type Fields, meaningOfField, meanTheSame } from '../../lib/node/desired/fields.js';
import { kubeletFields } from '../../lib/node/desired/merge-kubelet.js';
import { podFields } from '../../lib/node/desired/pod-fields.js';
import { type RetiredValue, retire } from '../../lib/node/stored/retired.js';

/** Tells the other nodes which of their values came from the config that is about to be replaced. */
export async function retireOldValues(
  { config, cluster, clock }: PhaseContext,
  stored: { readonly cluster: ResolvedCluster; readonly kubelet: RawDocument | undefined },
): Promise<void> {
  const earlier = { ...config, cluster: stored.cluster };
  const basis = { surroundings: NO_SURROUNDINGS };
  const [before, after] = [desiredNode(earlier, basis), desiredNode(config, basis)];
  const pods = before.components.flatMap(({ name, pod }) => gone(name, podFields(pod), podFields(podIn(after, name))));
  const kubelet = stored.kubelet
    ? gone('kubelet', kubeletFields(stored.kubelet), kubeletFields(kubeletConfig.resolve(config)))
    : [];
  const names = LEAVES.flatMap(({ name: owner, identity }) =>
    namesOf(identity(earlier))
      .filter((value) => !namesOf(identity(config)).includes(value))
      .map((value) => ({ owner, field: 'name', value })),
  );
  await retire(cluster, [...pods, ...kubelet, ...names], clock.now());
}

function gone(owner: string, before: Fields, after: Fields): RetiredValue[] {
  return [...before]
    .filter(([key, field]) => meaningOfField(field) !== undefined && !meanTheSame(field, after.get(key)))
    .map(([, field]) => ({ owner, field: field.name, value: meaningOfField(field) }));
}
