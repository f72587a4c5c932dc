import type { TestHost } from '../hosts/index.js';

const HOOK = `process.on('exit', () => {
  const fs = require('fs');
  fs.writeFileSync('/root/peak', /VmHWM:\\s*(\\d+)/.exec(fs.readFileSync('/proc/self/status', 'utf8'))[1]);
});`;

/** Runs tkadm, whether or not it succeeds, and adds its peak resident memory in megabytes. */
export async function withPeakMemory(host: TestHost, args: readonly string[]) {
  await host.writeFile('/root/peak.cjs', HOOK);
  const outcome = await host.exec(['tkadm', ...args], { env: { NODE_OPTIONS: '--require=/root/peak.cjs' } });
  return { ...outcome, megabytes: (Number(await host.readFile('/root/peak')) * 1024) / 1e6 };
}
