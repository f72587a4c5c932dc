import {
  DEFAULT_SCALAR_STYLE_RULES,
  DUMP_SCHEMA,
  type DumpOptions,
  dump,
  type Node,
  SCALAR_STYLE,
  type ScalarLayout,
  strTag,
  visit,
} from 'js-yaml';
import { LARGEST_INT64 } from './integers.js';
import { goNumber } from './scalars.js';

function quoteGoNumbers(layout: ScalarLayout): void {
  const { tag, value } = layout.node;
  if (tag === strTag.tagName && goNumber(value) !== undefined) layout.style = SCALAR_STYLE.DOUBLE_QUOTED;
}

function restoreLargestInteger(node: Node): void {
  if (node.kind !== 'scalar' || node.tag === strTag.tagName) return;
  if (Number(node.value) === Number(LARGEST_INT64)) node.value = LARGEST_INT64;
}

/** Go puts double quotes around text that would read as another type, and single ones around any other that needs some. */
function doubleQuoteOtherTypes(layout: ScalarLayout): void {
  const { tag, value } = layout.node;
  const isOtherType = value === '' || DUMP_SCHEMA.checkImplicitScalarTag(value).tagName !== strTag.tagName;
  if (tag === strTag.tagName && isOtherType) layout.style = SCALAR_STYLE.DOUBLE_QUOTED;
}

/** YAML 1.1 gives a meaning to `=` and to numbers without digits, such as `.`. To Go they are text, and need no quotes. */
function unquoteGoText(layout: ScalarLayout): void {
  const { tag, value } = layout.node;
  if (tag === strTag.tagName && /^(=|[-+]?(\.|0[bx]_)_*)$/.test(value)) layout.style = SCALAR_STYLE.PLAIN;
}

/** Go puts numbers in their order, and letters after all other characters. */
function goKeyOrder(a: string, b: string): number {
  const sortable = (key: string): string =>
    key.replace(/(\p{L})|\d+|./gsu, (part, letter) =>
      letter ? `c${part}` : /\d/.test(part) ? `b${part.padStart(20, '0')}` : `a${part}`,
    );
  return sortable(a) < sortable(b) ? -1 : 1;
}

const RULES = [quoteGoNumbers, ...Object.values(DEFAULT_SCALAR_STYLE_RULES)];
const LAYOUT: DumpOptions = {
  lineWidth: -1,
  noRefs: true,
  seqNoIndent: true,
  skipInvalid: true,
  transform: (documents) => visit(documents, restoreLargestInteger),
};

/** One YAML document laid out as kubeadm's are. Every string reads back in Go as the same string. */
export function dumpYaml(value: unknown): string {
  return dump(value, { ...LAYOUT, sortKeys: true, quoteStyle: 'double', scalarStyleRules: RULES });
}

/**
 * The same with Go's choice of quotes and order of keys too, for the texts that scripts edit. Other files do without,
 * since a new spelling of one would count as a change to it.
 */
export function dumpGoYaml(value: unknown): string {
  const scalarStyleRules = [doubleQuoteOtherTypes, ...RULES, unquoteGoText];
  return dump(value, { ...LAYOUT, sortKeys: goKeyOrder, quoteStyle: 'single', scalarStyleRules });
}
