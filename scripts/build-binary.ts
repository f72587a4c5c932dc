// Makes one executable from the compiled CLI and the Node.js that runs this: node build-binary.js [out/tkadm]
import { execFileSync } from 'node:child_process';
import { chmod, copyFile, mkdir, mkdtemp, rm, writeFile } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { dirname, join, resolve } from 'node:path';
import { fileURLToPath } from 'node:url';
import { build } from 'esbuild';
import { CLI_BUNDLE } from './bundling.js';

/** Node.js documents this marker, which the injection flips. */
const FUSE = 'NODE_SEA_FUSE_fce680ab2cc467b6e072b8b5df1996b2';

/** Dependencies try optional modules, and Node.js prints a warning when an executable asks it for one. */
const PRELUDE = `'use strict';
const executableUrl = require('node:url').pathToFileURL(process.execPath).href;
require = ((load) => (name) => {
  if (load('node:module').isBuiltin(name)) return load(name);
  throw Object.assign(new Error('Cannot find module ' + name), { code: 'MODULE_NOT_FOUND' });
})(require);`;

async function buildBinary(output: string, scratch: string): Promise<void> {
  const [main, blob, config] = ['tkadm.cjs', 'tkadm.blob', 'sea.json'];
  await build({
    ...CLI_BUNDLE,
    outfile: join(scratch, main),
    format: 'cjs',
    define: { 'import.meta.url': 'executableUrl' },
    banner: { js: PRELUDE },
    logLevel: 'error',
  });
  const settings = { main, output: blob, useCodeCache: true, disableExperimentalSEAWarning: true };
  await writeFile(join(scratch, config), JSON.stringify(settings));
  node(scratch, '--experimental-sea-config', config);

  await mkdir(dirname(output), { recursive: true });
  await rm(output, { force: true });
  await copyFile(process.execPath, output);
  await chmod(output, 0o755);
  const postject = fileURLToPath(import.meta.resolve('postject/dist/cli.js'));
  node(scratch, postject, output, 'NODE_SEA_BLOB', blob, '--sentinel-fuse', FUSE);
}

/** Its output is shown only if it fails. */
function node(cwd: string, ...args: string[]): void {
  execFileSync(process.execPath, args, { cwd, stdio: 'pipe', encoding: 'utf8' });
}

if (process.platform !== 'linux' || `${Reflect.get(process.config.variables, 'node_shared')}` === 'true') {
  console.error('This takes Linux, and a Node.js that is one file, such as those from nodejs.org. This one is not.');
  process.exit(1);
}
const output = resolve(process.argv[2] ?? 'out/tkadm');
const scratch = await mkdtemp(join(tmpdir(), 'tkadm-binary-'));
await buildBinary(output, scratch).finally(() => rm(scratch, { recursive: true }));
console.log(output);
