import { LARGEST_INT64 } from './integers.js';

const ROUNDED_INT64 = `${Number(LARGEST_INT64)}`;
const STRING_OR_NUMBER = /"[^"\\]*(?:\\.[^"\\]*)*"|[-\d.]+/g;
/** JSON allows these in a string. A YAML reader refuses them, or takes them for line breaks. */
const NOT_FOR_YAML = /[\x7f-\x9f\u2028\u2029\ufeff\ufffe\uffff]/g;

/** JSON that Go reads back as the same value, also with its YAML reader, as server-side apply does. */
export function dumpJson(value: unknown): string {
  const escaped = (character: string): string => `\\u${character.charCodeAt(0).toString(16).padStart(4, '0')}`;
  const text = JSON.stringify(value).replace(NOT_FOR_YAML, escaped);
  if (!text.includes(ROUNDED_INT64)) return text;
  return text.replace(STRING_OR_NUMBER, (token) => (token === ROUNDED_INT64 ? LARGEST_INT64 : token));
}
