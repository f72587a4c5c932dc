import { readFile } from 'node:fs/promises';
import { dirname, resolve } from 'node:path';
import type { Plugin } from 'esbuild';

/** `import { a, b } from './x.js'`, or the same with `export`, as the compiler writes them. */
const NAMED = /^(import|export) \{([^}]*)\} from '(\.[^']*)';/gm;
const ENTRY_POINT = /\.\.\/(lib|phases|componentconfigs|phases\/workflows\/cluster)\/index\.js$/;

const namesIn = (list = ''): string[] => list.split(',').flatMap((name) => name.trim() || []);

async function homeOf(name: string, entryPoint: string): Promise<string> {
  const exports = [...(await readFile(entryPoint, 'utf8')).matchAll(NAMED)];
  const home = exports.find(([, , names]) => namesIn(names).includes(name))?.[3];
  return home === undefined ? entryPoint : resolve(dirname(entryPoint), home);
}

/**
 * Points the CLI's imports past the entry points, at the files that they re-export. esbuild puts all that an entry
 * point reaches into the chunks of whoever imports it, so `tkadm version` would load the whole library.
 */
export const directImports: Plugin = {
  name: 'direct-imports',
  setup(build) {
    build.onLoad({ filter: /dist.cli.*\.js$/ }, async ({ path }) => {
      let contents = await readFile(path, 'utf8');
      for (const [statement, keyword, names, from = ''] of [...contents.matchAll(NAMED)]) {
        if (!ENTRY_POINT.test(from)) continue;
        const lines = namesIn(names).map(async (name) => {
          const home = await homeOf(name, resolve(dirname(path), from));
          return `${keyword} { ${name} } from ${JSON.stringify(home)};`;
        });
        contents = contents.replace(statement, (await Promise.all(lines)).join(' '));
      }
      return { contents };
    });
  },
};
