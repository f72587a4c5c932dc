import { BinaryReader, BinaryWriter, WireType } from '@bufbuild/protobuf/wire';

/** A protobuf message to send: its values by field number. Numbers are whole and not negative. A list repeats its field. */
export interface Fields {
  readonly [field: number]: Value | readonly Value[];
}

type Value = string | number | bigint | boolean | Fields;

export function encode(fields: Fields): Uint8Array {
  const writer = new BinaryWriter();
  const entries = Object.entries(fields as Record<string, Value | Value[]>);
  for (const { field, value } of entries.flatMap(([key, values]) =>
    [values].flat().map((value) => ({ field: Number(key), value })),
  )) {
    if (typeof value === 'string') writer.tag(field, WireType.LengthDelimited).string(value);
    else if (typeof value === 'object') writer.tag(field, WireType.LengthDelimited).bytes(encode(value));
    else writer.tag(field, WireType.Varint).uint64(BigInt(value));
  }
  return writer.finish();
}

/** A protobuf message that was received, read by field number. An absent field has its type's zero value. */
export class Message {
  readonly #integers = new Map<number, bigint>();
  readonly #chunks = new Map<number, Uint8Array[]>();

  constructor(bytes: Uint8Array = new Uint8Array()) {
    const reader = new BinaryReader(bytes);
    while (reader.pos < reader.len) {
      const [field, type] = reader.tag();
      if (type === WireType.Varint) this.#integers.set(field, BigInt(reader.int64()));
      else if (type === WireType.LengthDelimited) this.#chunksOf(field).push(reader.bytes());
      else reader.skip(type, field);
    }
  }

  #chunksOf(field: number): Uint8Array[] {
    const chunks = this.#chunks.get(field) ?? [];
    this.#chunks.set(field, chunks);
    return chunks;
  }

  has(field: number): boolean {
    return this.#chunksOf(field).length > 0;
  }

  integer(field: number): number {
    return Number(this.#integers.get(field) ?? 0n);
  }

  /** A `uint64`, which may be too large for a number. */
  unsigned(field: number): bigint {
    return BigInt.asUintN(64, this.#integers.get(field) ?? 0n);
  }

  /** A field that counts nanoseconds since 1970, in milliseconds. */
  time(field: number): number {
    return Number((this.#integers.get(field) ?? 0n) / 1_000_000n);
  }

  bytes(field: number): Buffer {
    const { buffer, byteOffset, length } = this.#chunksOf(field).at(-1) ?? new Uint8Array();
    return Buffer.from(buffer, byteOffset, length);
  }

  text(field: number): string {
    return this.bytes(field).toString();
  }

  texts(field: number): string[] {
    return this.#chunksOf(field).map((bytes) => Buffer.from(bytes).toString());
  }

  message(field: number): Message {
    return new Message(this.#chunksOf(field).at(-1));
  }

  messages(field: number): Message[] {
    return this.#chunksOf(field).map((bytes) => new Message(bytes));
  }

  /** A `map<string, string>`. */
  map(field: number): Record<string, string> {
    return Object.fromEntries(this.messages(field).map((entry) => [entry.text(1), entry.text(2)]));
  }
}
