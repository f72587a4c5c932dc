import { together } from './together.js';

/**
 * Maps items, `size` at a time. After a failure it starts no more, waits for those that are under way, and throws the
 * failure of the earliest item, so that each run names the same one.
 */
export async function inPool<T, R>(size: number, items: readonly T[], work: (item: T) => Promise<R>): Promise<R[]> {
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
  await together(Array.from({ length: size }, drain));
  if (failures.size > 0) throw failures.get(Math.min(...failures.keys()));
  return results;
}
