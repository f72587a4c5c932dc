import { isRecord } from '../../lib/base/yaml/value.js';
import { type Config, loadConfig, mergeConfig, parseConfig, TkadmError } from '../../lib/index.js';
import type { Invocation } from './command.js';
import { readNamedFile } from './host.js';

type Context = Pick<Invocation, 'terminal' | 'session'>;

/** A config file that a flag names, with its warnings shown. Under `--rootfs` it is read from there. */
export async function configAt(path: string | undefined, context: Context, strict = false): Promise<Config> {
  if (path === undefined) return {};
  const config = context.session.host
    ? parseConfig(await readUnderRootfs(path, context), { file: path, strict })
    : await loadConfig(path, { strict });
  for (const warning of config.source?.warnings ?? []) context.terminal.warn(warning);
  return config;
}

async function readUnderRootfs(path: string, { session }: Context): Promise<Uint8Array> {
  const bytes = await readNamedFile(path, session);
  if (bytes) return bytes;
  const hint = 'With --rootfs, give the path that the file has inside that folder.';
  throw new TkadmError({ code: 'invalid-config', message: `There is no config file ${path}`, hint });
}

/** The file of `--config`, with what the other flags say over it. Flags that were not given leave no trace. */
export async function configFrom(
  invocation: Context & { readonly flags: { readonly config?: string } },
  overrides: Config | ((file: Config) => Config) = {},
): Promise<Config> {
  const file = await configAt(invocation.flags.config, invocation);
  return mergeConfig(file, withoutBlanks(typeof overrides === 'function' ? overrides(file) : overrides) ?? {});
}

function withoutBlanks<Value>(value: Value): Value | undefined {
  if (Array.isArray(value)) {
    const items = value.map(withoutBlanks).filter((item) => item !== undefined);
    return items.length > 0 ? (items as Value) : undefined;
  }
  if (!isRecord(value)) return value;
  const fields = Object.entries(value).map(([key, field]) => [key, withoutBlanks(field)]);
  const kept = fields.filter(([, field]) => field !== undefined);
  return kept.length > 0 ? Object.fromEntries(kept) : undefined;
}
