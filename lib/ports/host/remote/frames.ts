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
  /** The body stays in the pieces that it came in, since joining them would copy every byte of a large file. */
  onReply(reply: Reply, body: Buffer[]): void;
}

/** Returns a function to give the agent's output to, in pieces of any size. It throws at anything that is no frame. */
export function replyReader({ onBanner, onGreeting, onReply }: ReplyListener): (chunk: Buffer) => void {
  let banner: Buffer | undefined = Buffer.alloc(0);
  const pending: Buffer[] = [];
  let size = 0;
  let lengths: { head: number; body: number } | undefined;

  function take(wanted: number): Buffer[] {
    const pieces: Buffer[] = [];
    size -= wanted;
    for (let missing = wanted; missing > 0; ) {
      const first = pending.shift() as Buffer;
      if (first.length > missing) pending.unshift(first.subarray(missing));
      pieces.push(first.subarray(0, missing));
      missing -= first.length;
    }
    return pieces;
  }

  function readFrames(chunk: Buffer): void {
    if (chunk.length > 0) pending.push(chunk);
    size += chunk.length;
    while (size >= (lengths ? lengths.head + lengths.body : LENGTHS)) {
      if (lengths) {
        const { head, body } = lengths;
        lengths = undefined;
        onReply(JSON.parse(Buffer.concat(take(head)).toString()), take(body));
      } else {
        const start = Buffer.concat(take(LENGTHS));
        lengths = { head: start.readUInt32BE(0), body: start.readUInt32BE(4) };
        if (Math.max(lengths.head, lengths.body) > LONGEST_PART) throw new Error('not a frame');
      }
    }
  }

  return (chunk) => {
    if (!banner) return readFrames(chunk);
    const seen = Buffer.concat([banner, chunk]);
    const found = seen.indexOf(GREETING);
    if (found < 0) {
      banner = seen.subarray(-KEPT_OF_BANNER);
      return onBanner(banner.toString());
    }
    banner = undefined;
    onGreeting();
    readFrames(seen.subarray(found + GREETING.length));
  };
}
