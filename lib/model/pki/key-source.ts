import type { KeyObject } from 'node:crypto';
import { availableParallelism } from 'node:os';
import type { KeyAlgorithm } from './keys.js';
import { generateKey } from './keys.js';

/** New private keys of the cluster's algorithm. Each is handed out once. */
export interface KeySource {
  /** @internal */
  readonly algorithm: KeyAlgorithm;
  /** Starts making keys in the background, so that the next `count` calls of `take` wait less. */
  prepare(count: number): void;
  take(): Promise<KeyObject>;
}

/** Node has four threads for such work, and file I/O needs one of them. */
const MOST_AT_ONCE = 3;

/** Once the signal aborts, no further key is started. */
export function createKeySource(algorithm: KeyAlgorithm, signal: AbortSignal): KeySource {
  const ahead: Promise<KeyObject>[] = [];
  const waiting: (() => void)[] = [];
  let free = Math.min(availableParallelism(), MOST_AT_ONCE);

  async function make(): Promise<KeyObject> {
    if (free > 0) free -= 1;
    else await new Promise<void>((resolve) => waiting.push(resolve));
    try {
      signal.throwIfAborted();
      return await generateKey(algorithm);
    } finally {
      const next = waiting.shift();
      if (next) next();
      else free += 1;
    }
  }

  return {
    algorithm,
    prepare(count): void {
      while (ahead.length < count) {
        const key = make();
        // A failure is for whoever takes the key, and perhaps nobody will.
        key.catch(() => {});
        ahead.push(key);
      }
    },
    take: () => ahead.shift() ?? make(),
  };
}
