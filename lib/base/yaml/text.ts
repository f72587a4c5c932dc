/** The text of a file in UTF-8 or UTF-16, without its byte order mark. */
export function decodeText(bytes: Uint8Array): string {
  const [first, second] = bytes;
  // Without a mark, UTF-16 shows in the zero byte beside an ASCII first character.
  const littleEndian = (first === 0xff && second === 0xfe) || (first !== 0 && second === 0);
  const bigEndian = (first === 0xfe && second === 0xff) || (first === 0 && second !== 0);
  if (littleEndian) return new TextDecoder('utf-16le').decode(bytes);
  if (bigEndian && bytes.length % 2 === 0) return new TextDecoder('utf-16le').decode(Buffer.from(bytes).swap16());
  return new TextDecoder().decode(bytes);
}
