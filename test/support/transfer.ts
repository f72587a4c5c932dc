// Moves a large file over SSH, and prints the time and memory that it took: node transfer.js DESTINATION STEP FILE
import { createHash, randomBytes } from 'node:crypto';
import { readFile } from 'node:fs/promises';
import { connectHost } from 'tkadm';
import { backup, restore } from 'tkadm/phases';

const [ssh, step, file] = process.argv.slice(2);
const peakIn = (status: string) => Number(/VmHWM:\s*(\d+)/.exec(status)[1]) * 1024;

await using host = await connectHost({ ssh });
const hash = createHash('sha256');

async function* gibibyte() {
  for (let piece = 0; piece < 2 ** 14; piece++) {
    const content = randomBytes(2 ** 16);
    hash.update(content);
    yield content;
  }
}

const steps = {
  up: () => host.writeStream(file, gibibyte(), { mode: 0o600 }),
  async down() {
    for await (const chunk of host.readStream(file)) hash.update(chunk);
  },
  backup: () => backup({ host, file }),
  restore: () => restore({ host, file }),
};
const started = performance.now();
await steps[step]();
console.log(
  JSON.stringify({
    seconds: Math.round(performance.now() - started) / 1000,
    digest: hash.digest('hex'),
    client: peakIn(await readFile('/proc/self/status', 'utf8')),
    agent: peakIn(Buffer.from(await host.readFile('/proc/self/status')).toString()),
  }),
);
