import { fileURLToPath } from 'node:url';
import { succeeded, tryCommand } from '../hosts/command.js';
import { type Spread, spreadOf } from './summary.js';

const TKADM = fileURLToPath(new URL('../../bin/tkadm.js', import.meta.url));
const ROUNDS = 21;

/** Milliseconds, by command. */
export type StartUp = Record<string, { package?: Spread; executable?: Spread }>;

async function time(...argv: string[]): Promise<Spread> {
  // Node.js would read that file before anything else.
  const env = { NODE_EXTRA_CA_CERTS: undefined };
  const times: number[] = [];
  for (let round = 0; round < ROUNDS; round++) times.push(succeeded(await tryCommand(argv, { env })).seconds * 1000);
  return spreadOf(times);
}

/** Times commands that do little but load tkadm, and a Node.js that does nothing. */
export async function measureStartUp(executable: string): Promise<StartUp> {
  const figures: StartUp = { "node -e ''": { package: await time(process.execPath, '-e', '') } };
  for (const command of ['version', '--help', 'join --help']) {
    const args = command.split(' ');
    figures[`tkadm ${command}`] = {
      package: await time(process.execPath, TKADM, ...args),
      executable: await time(executable, ...args),
    };
  }
  return figures;
}
