// What the npm package's CLI and the single executable have in common.

import { fileURLToPath } from 'node:url';
import type { BuildOptions } from 'esbuild';
import { directImports } from './direct-imports.js';

export const CLI_BUNDLE = {
  entryPoints: { tkadm: fileURLToPath(new URL('../cli/main.js', import.meta.url)) },
  bundle: true,
  alias: {
    // tkadm uses only the client's KubeConfig, so the rest of it need not load.
    '@kubernetes/client-node': fileURLToPath(import.meta.resolve('@kubernetes/client-node/dist/config.js')),
    // The client's node-fetch asks for Node's own copy, for which Node 22 and later print a warning.
    punycode: fileURLToPath(import.meta.resolve('punycode/punycode.js')),
  },
  plugins: [directImports],
  // Less for Node to parse at each start. Names stay, for stack traces.
  minifyWhitespace: true,
  minifySyntax: true,
  platform: 'node',
  target: 'node20',
} satisfies BuildOptions;
