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

/**
 * Works on the items in turn. The next starts when the one before it ends, or as soon as that one calls `handOver`.
 * After a failure none is started, and those under way are awaited.
 */
export async function inRelay<Item>(
  items: readonly Item[],
  work: (item: Item, handOver: () => void) => Promise<void>,
): Promise<void> {
  const failures: unknown[] = [];
  const started: Promise<unknown>[] = [];
  for (const item of items) {
    if (failures.length > 0) break;
    await new Promise<void>((handOver) => {
      const ended = work(item, handOver).catch((error: unknown) => failures.push(error));
      started.push(ended.finally(handOver));
    });
  }
  await Promise.all(started);
  if (failures.length > 0) throw failures[0];
}
