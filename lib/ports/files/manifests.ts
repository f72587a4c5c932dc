import { isDeepStrictEqual } from 'node:util';
import type { V1Pod } from '@kubernetes/client-node';
import { codeOf } from '../../base/errors/error.js';
import { dumpYaml } from '../../base/yaml/dump.js';
import { parseYaml } from '../../base/yaml/parse.js';
import { isRecord } from '../../base/yaml/value.js';
import { manifestPath } from '../../model/paths.js';
import type { HostPort } from '../host/port.js';
/** The static pod in a component's manifest. */
export async function readManifest(host: HostPort, component: string): Promise<V1Pod | undefined> {
  const text = await host.readText(manifestPath(component));
  return text === undefined
    ? undefined
    : ((parseYaml(text, manifestPath(component)) ?? undefined) as V1Pod | undefined);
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
