import type forge from 'node-forge';
import asn1 from 'node-forge/lib/asn1.js';

/** An ASN.1 value. */
export type Node = forge.asn1.Asn1;

const { Class, Type } = asn1;

function universal(type: forge.asn1.Type, value: Buffer | Node[]): Node {
  const isList = Array.isArray(value);
  return asn1.create(Class.UNIVERSAL, type, isList, isList ? value : value.toString('binary'));
}

export function encode(node: Node): Buffer {
  return Buffer.from(asn1.toDer(node).getBytes(), 'binary');
}

export function decode(der: Buffer): Node {
  return asn1.fromDer(der.toString('binary'), { decodeBitStrings: false });
}

export function childrenOf(node: Node | undefined): Node[] {
  return Array.isArray(node?.value) ? node.value : [];
}

export function bytesOf(node: Node | undefined): Buffer {
  return Buffer.from(typeof node?.value === 'string' ? node.value : '', 'binary');
}

export function sequence(...items: (Node | undefined)[]): Node {
  return universal(
    Type.SEQUENCE,
    items.filter((item) => item !== undefined),
  );
}

/** DER wants a set's members in the order of their encodings. */
export function set(...items: Node[]): Node {
  return universal(
    Type.SET,
    items.sort((a, b) => Buffer.compare(encode(a), encode(b))),
  );
}

/** `[number]` around other values, or in place of the tag of plain bytes. */
export function tagged(number: number, value: Buffer | Node[]): Node {
  return { ...universal(number, value), tagClass: Class.CONTEXT_SPECIFIC };
}

export function hasTag(node: Node | undefined, number: number): boolean {
  return node?.tagClass === Class.CONTEXT_SPECIFIC && node.type === number;
}

export function oid(dotted: string): Node {
  return universal(Type.OID, Buffer.from(asn1.oidToDer(dotted).getBytes(), 'binary'));
}

/** From its shortest big-endian form. */
export function integer(bytes: Buffer): Node {
  return universal(Type.INTEGER, bytes);
}

export function octets(bytes: Buffer): Node {
  return universal(Type.OCTETSTRING, bytes);
}

export function bits(bytes: Buffer, unused = 0): Node {
  return universal(Type.BITSTRING, Buffer.concat([Buffer.of(unused), bytes]));
}

export function truth(): Node {
  return universal(Type.BOOLEAN, Buffer.of(0xff));
}

export function nothing(): Node {
  return universal(Type.NULL, Buffer.of());
}

/** In the narrowest string type that holds it. */
export function text(value: string): Node {
  return universal(/^[A-Za-z\d '()+,./:=?-]*$/.test(value) ? Type.PRINTABLESTRING : Type.UTF8, Buffer.from(value));
}

/** RFC 5280 wants two-digit years through 2049, and four after. */
export function time(date: Date): Node {
  const digits = `${date.toISOString().replace(/\D/g, '').slice(0, 14)}Z`;
  if (date.getUTCFullYear() >= 2050) return universal(Type.GENERALIZEDTIME, Buffer.from(digits));
  return universal(Type.UTCTIME, Buffer.from(digits.slice(2)));
}
