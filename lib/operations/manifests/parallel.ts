import { together } from '../../base/effects/together.js';

/** Enough to hide the network's delay, and fewer than the connections that are kept to one server. */
const AT_ONCE = 12;

/** Maps a few items at a time. After a failure it starts no more, and waits for those that are under way. */
export async function inParallel<T, R>(items: readonly T[], work: (item: T) => Promise<R>): Promise<R[]> {
  const results: R[] = [];
  const queue = items.entries();
  const failures = new Map<number, unknown>();
  async function drain(): Promise<void> {
    for (const [index, item] of queue) {
      if (failures.size > 0) return;
      try {
        results[index] = await work(item);
      } catch (error) {
        failures.set(index, error);
      }
    }
  }
  await together(Array.from({ length: AT_ONCE }, drain));
  // The first in the files, so that each run names the same one.
  if (failures.size > 0) throw failures.get(Math.min(...failures.keys()));
  return results;
}
