import { posix } from 'node:path';
import type { V1Pod } from '@kubernetes/client-node';
import type { Reporter } from '../../base/effects/events.js';
import { hostPathOf } from '../../model/components/pods.js';
import { mainContainer } from '../../model/objects/containers.js';
import type { FileReader } from '../../ports/host/files.js';

/** Flags that name what a component writes. */
const OUTPUT_FLAG = /^--(audit-log-path|log[-_]file)(=|$)/;
const LARGEST_SEARCHED = 2 ** 20;

/**
 * The host's files that a static pod's flags name in its volumes, and those that these name in turn, as an admission
 * configuration names a kubeconfig and that a key.
 */
export async function neededFiles(host: FileReader, pod: V1Pod, report: Reporter): Promise<string[]> {
  const { command = [], args = [] } = mainContainer(pod) ?? {};
  const words = [...command, ...args];
  const inputs = words.filter((word, index) => !OUTPUT_FLAG.test(word) && !isOutputFlagAlone(words[index - 1]));
  const named = new Set(inputs.flatMap((word) => word.split(/[=,:]/)).filter((part) => part.startsWith('/')));
  const found = new Set<string>();
  // A set's loop also reaches what is added on the way.
  for (const path of named) {
    const onHost = hostPathOf(pod, path);
    const stat = onHost === undefined ? undefined : await host.stat(onHost);
    if (stat?.type === 'socket') {
      report.warn(`${pod.metadata?.name} uses the socket ${onHost}, and what serves that is not in the backup`, {
        hint: 'If it is a KMS plugin, Secrets can be read only where the same plugin runs with the same keys.',
      });
    }
    if (onHost === undefined || stat?.type !== 'file' || found.has(onHost)) continue;
    found.add(onHost);
    if (stat.size > LARGEST_SEARCHED) continue;
    for (const value of valuesIn((await host.readText(onHost)) ?? ''))
      named.add(posix.resolve(posix.dirname(path), value));
  }
  return [...found];
}

function isOutputFlagAlone(word = ''): boolean {
  return OUTPUT_FLAG.test(word) && !word.includes('=');
}

/** The values in a YAML or JSON text whose keys are such as hold a path. */
function valuesIn(text: string): string[] {
  const field =
    /(?:path|file|config|endpoint|udsName|authority|certificate|bundle|cert|key)"?\s*:\s*["']?(?:unix:\/\/)?([^\s"',}]{1,200})(?![^\s"',}])/gi;
  return [...text.matchAll(field)].map(([, value = '']) => value).filter(isPlausible);
}

function isPlausible(value: string): boolean {
  return /^[\w./@+-]+$/.test(value);
}
