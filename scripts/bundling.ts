// What the npm package's CLI and the single executable have in common.

import { fileURLToPath } from 'node:url';
import type { BuildOptions } from 'esbuild';
import { directImports } from './direct-imports.js';

export const CLI_BUNDLE = {
  entryPoints: { tkadm: fileURLToPath(new URL('../cli/main.js', import.meta.url)) },
  bundle: true,
  // tkadm uses only the client's KubeConfig, so the rest of it need not load.
  alias: { '@kubernetes/client-node': fileURLToPath(import.meta.resolve('@kubernetes/client-node/dist/config.js')) },
  plugins: [directImports],
  platform: 'node',
  target: 'node20',
} satisfies BuildOptions;
