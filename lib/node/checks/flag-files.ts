// A control plane that joins gets its flags from the cluster, but not the files that they name.

import type { V1Pod } from '@kubernetes/client-node';
import { hostPathOf, hostVolumes } from '../../model/components/pods.js';
import { commandOf, mainContainer } from '../../model/objects/containers.js';
import type { FileReader } from '../../ports/host/files.js';
import { type Check, error, type Finding } from './check.js';

const INPUT_FLAG = /(file|config|-key|-certificate)$/;
const OUTPUT_FLAG = /^log[-_]file$/;
/** The kubelet does not create a volume of these types. */
const MUST_EXIST: readonly (string | undefined)[] = ['Directory', 'File', 'Socket', 'CharDevice', 'BlockDevice'];

/**
 * Finds the files that would keep these pods from starting.
 * @param toCome the paths that the run is yet to write
 */
export function flagFiles(host: FileReader, pods: readonly V1Pod[], toCome: readonly string[]): Check {
  const isMissing = async (path: string): Promise<boolean> =>
    !toCome.some((own) => own === path || own.startsWith(`${path}/`)) && !(await host.stat(path));
  const copy = 'Copy it from another control plane.';

  async function findingsFor(pod: V1Pod): Promise<Finding[]> {
    const name = pod.metadata?.name;
    const findings = new Map<string, Finding>();
    for (const { path, type } of hostVolumes(pod)) {
      if (MUST_EXIST.includes(type) && (await isMissing(path)))
        findings.set(path, error(`${name} mounts ${path}, which does not exist`, copy));
    }
    const { flags = [] } = commandOf(mainContainer(pod));
    for (const flag of flags.filter((one) => INPUT_FLAG.test(one.name) && !OUTPUT_FLAG.test(one.name))) {
      for (const path of flag.value.split(/[,:]/).filter((part) => part.startsWith('/'))) {
        const [onHost, subject] = [hostPathOf(pod, path), `${name}'s --${flag.name} names`];
        const hint =
          'Give the same patches as on the other control planes, or add it to extraVolumes with `tkadm apply`.';
        if (onHost === undefined) findings.set(path, error(`${subject} ${path}, which no volume mounts`, hint));
        else if (await isMissing(onHost))
          findings.set(onHost, error(`${subject} ${onHost}, which does not exist`, copy));
      }
    }
    return [...findings.values()];
  }
  return { name: 'FlagFiles', run: async () => (await Promise.all(pods.map(findingsFor))).flat() };
}
