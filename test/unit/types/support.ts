import { readdirSync } from 'node:fs';
import { tryCommand } from '../../hosts/command.js';

export const FIXTURES = 'test/fixtures/types';

/** A user's settings. Without the project's own, `tkadm` resolves to the built declarations and not to the source. */
const SETTINGS = '--ignoreConfig --noEmit --pretty false --strict --skipLibCheck --module nodenext --target es2023';

export function fixtureNames(): string[] {
  return readdirSync(FIXTURES).filter((name) => name.endsWith('.ts'));
}

/** Compiles fixtures in one run, and gives the compiler's errors. An unused `@ts-expect-error` is one of them. */
export async function typeErrors(names: readonly string[], flags: readonly string[] = []): Promise<string[]> {
  const files = names.map((name) => `${FIXTURES}/${name}`);
  const tsc = [process.execPath, 'node_modules/typescript/bin/tsc', ...SETTINGS.split(' '), '--types', 'node'];
  const { code, stdout, stderr } = await tryCommand([...tsc, ...flags, ...files]);
  const errors = stdout.split(/\n(?=\S)/).filter((error) => error.trim());
  if (code !== 0 && errors.length === 0) throw new Error(`tsc ended with ${code}: ${stderr}`);
  return errors;
}
