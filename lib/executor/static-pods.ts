import { isDeepStrictEqual } from 'node:util';
import { checkComponentName } from '../components/component.js';
import { staticPod } from '../components/static-pod.js';
import type { ResolvedConfig } from '../config/resolved.js';
import type { Reporter } from '../effects/events.js';
import { codeOf } from '../errors/error.js';
import type { HostPort } from '../host/port.js';
import { manifestPath } from '../node/paths.js';
import { applyPatches } from '../patches/apply.js';
import { readPatches } from '../patches/read.js';
import { dumpYaml } from '../yaml/dump.js';
import { parseYaml } from '../yaml/parse.js';
import { isRecord } from '../yaml/value.js';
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
      const path = manifestPath(component.name);
      const patches = await readPatches(host, config, report);
      const wanted = dumpYaml(applyPatches(component.name, staticPod(component), patches));
      const existing = await host.readFile(path);
      const content = existing && meansTheSame(`${existing}`, wanted) ? existing : wanted;
      return host.ensureFile({ path, content, mode: 0o600, directoryMode: 0o700 });
    },
    remove: async (name) => host.remove(manifestPath(checkComponentName({ name }).name)),
  };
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
