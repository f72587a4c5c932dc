import { readFile } from 'node:fs/promises';
import { join } from 'node:path';
import test from 'ava';
import { runCommand } from '../../hosts/index.js';
import { scratchFolder } from '../../support/scratch.js';

test('the code generated from the .proto files is up to date', async (t) => {
  const folder = await scratchFolder(t);
  await runCommand(['npm', 'run', '-s', 'proto', '--', '--output', folder]);
  for (const path of ['lib/ports/cri/api_pb.ts', 'lib/ports/etcd/api_pb.ts']) {
    const isCurrent = (await readFile(join(folder, path), 'utf8')) === (await readFile(path, 'utf8'));
    t.true(isCurrent, `${path} is stale. Run \`npm run proto\`, and commit what it changes.`);
  }
});
