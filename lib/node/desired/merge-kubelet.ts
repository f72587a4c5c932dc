import type { RawDocument } from '../../base/yaml/value.js';
import { withZeroValues } from '../../model/schema/component-types.js';
import { KUBELET_OWN_DEFAULTS } from '../../model/schema/kubelet-defaults.js';
import { type Merged, type MergeOptions, mapVersions, mergeFields, usualOutcome, type Versions } from './difference.js';
import { documentOf, type Fields, fieldsOf, keyOf, meanTheSame } from './fields.js';

const KIND = 'KubeletConfiguration';

/** The wanted kubelet config with the present one's edits. */
export function mergeKubelet(configs: Versions<RawDocument>, options: MergeOptions = {}): Merged<RawDocument> {
  const ownDefaults = fieldsOf(KUBELET_OWN_DEFAULTS);
  // No kubelet reads a file without its kind, so what such a file lacks was lost, and not taken out.
  const written = configs.present.kind === KIND ? configs.written : [configs.present];
  const versions = mapVersions({ ...configs, written }, kubeletFields);
  const { document, differences } = mergeFields(versions, options, (standing) => {
    const key = keyOf(standing.path);
    const isOwnDefault = ownDefaults.has(key) && meanTheSame(ownDefaults.get(key), standing.wanted);
    return usualOutcome({ ...standing, isSet: standing.isSet && !isOwnDefault }, options);
  });
  const { containerRuntimeEndpoint } = configs.wanted;
  return { document: withZeroValues({ ...documentOf(document), containerRuntimeEndpoint }, KIND), differences };
}

/** Without the runtime's socket, which is in this file or in the flags, depending on the release. */
export function kubeletFields({ containerRuntimeEndpoint, ...config }: RawDocument): Fields {
  return fieldsOf(withZeroValues(config, KIND));
}
