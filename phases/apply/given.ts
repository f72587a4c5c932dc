import { completeArgs } from '../../lib/model/config/cluster-defaults.js';
import type { Config, InitConfiguration } from '../../lib/model/config/config.js';
import type { Arg } from '../../lib/model/config/resolved.js';
/** What init and join say of a node, in one shape. */
export type NodeDocument = Pick<InitConfiguration, 'nodeRegistration' | 'localAPIEndpoint' | 'patches' | 'timeouts'>;

export function nodeDocumentOf({ init, join }: Config): ['init' | 'join', NodeDocument | undefined] {
  return join && !init ? ['join', { ...join, localAPIEndpoint: join.controlPlane?.localAPIEndpoint }] : ['init', init];
}

/** The kubelet flags that the config decides for this node. One that only passes on a flag of this run decides none. */
export function givenKubeletFlags(given: Config): readonly Arg[] | undefined {
  const [kind, document] = nodeDocumentOf(given);
  const flags = document?.nodeRegistration?.kubeletExtraArgs;
  return flags || (document && given.source?.positions[kind]) ? completeArgs(flags) : undefined;
}
