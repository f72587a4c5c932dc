// Bundles the compiled CLI into dist/bin, in chunks that are loaded only by the commands that need them.
import { fileURLToPath } from 'node:url';
import { build } from 'esbuild';
import { CLI_BUNDLE } from './bundling.js';

await build({
  ...CLI_BUNDLE,
  outdir: fileURLToPath(new URL('../bin', import.meta.url)),
  splitting: true,
  format: 'esm',
  // For the dependencies that are CommonJS.
  banner: { js: "import{createRequire as requireFrom}from'node:module';const require=requireFrom(import.meta.url);" },
  logLevel: 'warning',
});
