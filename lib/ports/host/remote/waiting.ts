import { systemError } from '../system-error.js';
import type { Reply } from './frames.js';

interface Caller {
  resolve(result: unknown): void;
  reject(error: Error): void;
}

/** The calls that the agent has not answered yet. */
export class WaitingCalls {
  readonly #slots = new Map<number, { caller?: Caller }>();

  get size(): number {
    return this.#slots.size;
  }

  replyTo(id: number): Promise<unknown> {
    return new Promise((resolve, reject) => this.#slots.set(id, { caller: { resolve, reject } }));
  }

  settle({ id, result, hasBytes, error, code }: Reply, body?: Buffer): void {
    const caller = id === undefined ? undefined : this.#take(id);
    if (error === undefined) caller?.resolve(hasBytes ? body : (result ?? undefined));
    else caller?.reject(code ? systemError(code, error) : new Error(error));
  }

  failAll(why: () => Error): void {
    for (const id of this.#slots.keys()) this.#take(id)?.reject(why());
  }

  #take(id: number): Caller | undefined {
    const slot = this.#slots.get(id) ?? {};
    const { caller } = slot;
    this.#slots.delete(id);
    // A Map's outgrown tables still point at their entries. Through them, the pieces of a download would stay in
    // memory until a full garbage collection, which costs 30 MB more.
    slot.caller = undefined;
    return caller;
  }
}
