import { isDeepStrictEqual } from 'node:util';
import type { V1Pod } from '@kubernetes/client-node';
import type { Reporter } from '../../base/effects/events.js';
import { codeOf } from '../../base/errors/error.js';
import { dumpYaml } from '../../base/yaml/dump.js';
import { parseYaml } from '../../base/yaml/parse.js';
import { isRecord } from '../../base/yaml/value.js';
import { checkComponentName } from '../../model/components/component.js';
import { staticPod } from '../../model/components/static-pod.js';
import type { ResolvedConfig } from '../../model/config/resolved.js';
import { applyPatches } from '../../model/patches/apply.js';
import { manifestPath } from '../../model/paths.js';
import { readPatches } from '../files/patches.js';
import type { HostPort } from '../host/port.js';
import type { Executor } from './port.js';

export interface StaticPodOptions {
  readonly host: HostPort;
  readonly config: ResolvedConfig;
  readonly report: Reporter;
  readonly waitUntilHealthy: Executor['waitUntilHealthy'];
}

/** Runs components as the kubelet's static pods, with the node's patches. */
export function createStaticPodExecutor({ host, config, report, waitUntilHealthy }: StaticPodOptions): Executor {
  return {
    kind: 'static-pod',
    waitUntilHealthy,
    port: async ({ usual }) => usual,
    async ensure(component): Promise<boolean> {
      const patches = await readPatches(host, config, report);
      return ensureManifest(host, component.name, applyPatches(component.name, staticPod(component), patches));
    },
    remove: async (name) => host.remove(manifestPath(checkComponentName({ name }).name)),
  };
}

/** Writes a static pod's manifest, unless the one that is there means the same. */
export async function ensureManifest(host: HostPort, name: string, pod: V1Pod): Promise<boolean> {
  const path = manifestPath(name);
  const [existing, wanted] = [await host.readFile(path), dumpYaml(pod)];
  const content = existing && meansTheSame(`${existing}`, wanted) ? existing : wanted;
  return host.ensureFile({ path, content, mode: 0o600, directoryMode: 0o700 });
}

/** Layout and comments do not count, nor do the null fields that Go writes. */
function meansTheSame(existing: string, wanted: string): boolean {
  const read = (text: string): unknown => withoutNulls(parseYaml(text, 'manifest'));
  try {
    return isDeepStrictEqual(read(existing), read(wanted));
  } catch (error) {
    if (codeOf(error) === 'invalid-yaml') return false;
    throw error;
  }
}

function withoutNulls(value: unknown): unknown {
  if (Array.isArray(value)) return value.map(withoutNulls);
  if (!isRecord(value)) return value;
  const fields = Object.entries(value).filter(([, field]) => field !== null);
  return Object.fromEntries(fields.map(([key, field]) => [key, withoutNulls(field)]));
}
