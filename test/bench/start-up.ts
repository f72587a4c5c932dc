import { fileURLToPath } from 'node:url';
import { succeeded, tryCommand } from '../hosts/command.js';
import { type Spread, spreadOf } from './summary.js';

const TKADM = fileURLToPath(new URL('../../bin/tkadm.js', import.meta.url));
export const ROUNDS = 21;

/** The milliseconds that these commands take beyond a Node that does nothing, started just before each. */
export async function measureStartUp(): Promise<Record<string, Spread>> {
  const time = async (...args: string[]): Promise<number> =>
    succeeded(await tryCommand([process.execPath, ...args])).seconds * 1000;
  const costs: Record<string, Spread> = {};
  for (const command of ['version', '--help']) {
    const differences: number[] = [];
    for (let round = 0; round < ROUNDS; round++) {
      const bare = await time('-e', '');
      differences.push((await time(TKADM, command)) - bare);
    }
    costs[command] = spreadOf(differences);
  }
  return costs;
}
