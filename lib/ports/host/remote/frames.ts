// What goes to the agent and back. A frame is two lengths of four bytes each, a head of JSON, and a body of raw bytes.

/** Asks for one of the agent's operations. The body, if it has one, is the last argument. */
export interface Request {
  readonly id: number;
  readonly operation: string;
  readonly args: readonly unknown[];
  readonly hasBytes: boolean;
  /** Requests of one lane run in order. */
  readonly lane?: string;
}

/** Without an `id`, it is only a sign of life. */
export interface Reply {
  readonly id?: number;
  readonly result?: unknown;
  /** The result is the body. */
  readonly hasBytes?: boolean;
  readonly error?: string;
  readonly code?: string | null;
}

/** The agent prints this first. Whatever comes before is from the login's scripts. */
export const GREETING = '\0tkadm agent ready\0';

const LENGTHS = 8;
/** Any four characters of text read as a larger number, which is how stray output shows. */
const LONGEST_PART = 2 ** 27;
const KEPT_OF_BANNER = 2_000;

/** All of a request's frame but its body. */
export function frameStart(request: Request, bodySize: number): Buffer {
  const head = Buffer.from(JSON.stringify(request));
  const lengths = Buffer.alloc(LENGTHS);
  lengths.writeUInt32BE(head.length, 0);
  lengths.writeUInt32BE(bodySize, 4);
  return Buffer.concat([lengths, head]);
}

export interface ReplyListener {
  /** The end of what was printed before the greeting, so far. */
  onBanner(text: string): void;
  onGreeting(): void;
  onReply(reply: Reply, body: Buffer): void;
}

/**
 * Returns a function to give the agent's output to, in chunks of any size. It keeps no chunk, and throws at anything
 * that is no frame.
 */
export function replyReader({ onBanner, onGreeting, onReply }: ReplyListener): (chunk: Buffer) => void {
  let banner: Buffer | undefined = Buffer.alloc(0);
  const frames = readFrames(onReply);
  let part = frames.next().value;
  let filled = 0;

  function fill(chunk: Buffer): void {
    for (let taken = 0; taken < chunk.length || filled === part.length; ) {
      const copied = chunk.copy(part, filled, taken);
      taken += copied;
      filled += copied;
      if (filled === part.length) [part, filled] = [frames.next().value, 0];
    }
  }

  return (chunk) => {
    if (!banner) return fill(chunk);
    const seen = Buffer.concat([banner, chunk]);
    const found = seen.indexOf(GREETING);
    if (found < 0) {
      banner = seen.subarray(-KEPT_OF_BANNER);
      return onBanner(banner.toString());
    }
    banner = undefined;
    onGreeting();
    fill(seen.subarray(found + GREETING.length));
  };
}

/** Yields each part of each frame, and goes on once that has been filled. */
function* readFrames(onReply: ReplyListener['onReply']): Generator<Buffer, never> {
  const lengths = Buffer.alloc(LENGTHS);
  for (;;) {
    yield lengths;
    const [headSize, bodySize] = [lengths.readUInt32BE(0), lengths.readUInt32BE(4)];
    if (Math.max(headSize, bodySize) > LONGEST_PART) throw new Error('not a frame');
    const [head, body] = [Buffer.allocUnsafe(headSize), Buffer.allocUnsafeSlow(bodySize)];
    yield head;
    yield body;
    onReply(JSON.parse(head.toString()), body);
  }
}
