import { TkadmError } from '../../base/errors/error.js';
import { type SessionOptions, withSession } from '../../engine/session.js';
import { readConfigFile } from '../../model/documents/load.js';
import { migrateConfig } from '../../model/documents/migrate.js';

/** Converts a config file as `migrateConfig` does, and returns the new text. With `newFile` it also saves it there. */
export function migrateConfigFile(
  options: SessionOptions & { readonly file: string; readonly newFile?: string },
): Promise<ReturnType<typeof migrateConfig>> {
  const { file, newFile } = options;
  return withSession(options, async ({ host }) => {
    const input = await (options.host || options.root ? host.readFile(file) : readConfigFile(file));
    const hint = 'Give the path that the file has on that host, or inside the folder that stands for its root.';
    if (!input) throw new TkadmError({ code: 'invalid-config', message: `There is no config file ${file}`, hint });
    const migrated = migrateConfig({ input, file });
    // It may hold a token or a certificate key.
    if (newFile !== undefined) await host.ensureFile({ path: newFile, content: migrated.yaml, mode: 0o600 });
    return migrated;
  });
}
