/** Bytes of any length, as they come. */
export type Chunks = AsyncIterable<Uint8Array>;

/**
 * The same bytes in pieces of one size, and then a last one that is shorter and may be empty.
 * All pieces share their memory, so each is good only until the next is asked for.
 */
export async function* inPieces(chunks: Chunks, size: number): AsyncGenerator<Buffer> {
  const piece = Buffer.alloc(size);
  let filled = 0;
  for await (const chunk of chunks) {
    for (let taken = 0; taken < chunk.length; ) {
      const part = chunk.subarray(taken, taken + size - filled);
      piece.set(part, filled);
      taken += part.length;
      filled = (filled + part.length) % size;
      if (filled === 0) yield piece;
    }
  }
  yield piece.subarray(0, filled);
}

/** Hands the first bytes, or all if there are fewer, and the rest to `use`, and closes the source afterwards. */
export async function* withHead(
  chunks: Chunks,
  length: number,
  use: (head: Buffer, rest: Chunks) => Chunks,
): AsyncGenerator<Uint8Array> {
  const source = chunks[Symbol.asyncIterator]();
  try {
    let start = Buffer.alloc(0);
    while (start.length < length) {
      const next = await source.next();
      if (next.done) break;
      start = Buffer.concat([start, next.value]);
    }
    yield* use(start.subarray(0, length), prefixed(start.subarray(length), { [Symbol.asyncIterator]: () => source }));
  } finally {
    await source.return?.();
  }
}

export async function* prefixed(first: Uint8Array, rest: Chunks): AsyncGenerator<Uint8Array> {
  yield first;
  yield* rest;
}
