import { inPool } from '../../base/effects/pool.js';

/** Enough to hide the network's delay, and fewer than the connections that are kept to one server. */
const AT_ONCE = 12;

/** Maps a few objects at a time. */
export function inParallel<T, R>(items: readonly T[], work: (item: T) => Promise<R>): Promise<R[]> {
  return inPool(AT_ONCE, items, work);
}
