import { DEFAULT_SCALAR_STYLE_RULES, dump, type Node, SCALAR_STYLE, type ScalarLayout, strTag, visit } from 'js-yaml';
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

/** One YAML document laid out as kubeadm's are. Every string reads back in Go as the same string. */
export function dumpYaml(value: unknown): string {
  return dump(value, {
    sortKeys: true,
    lineWidth: -1,
    noRefs: true,
    seqNoIndent: true,
    skipInvalid: true,
    transform: (documents) => visit(documents, restoreLargestInteger),
    quoteStyle: 'double',
    scalarStyleRules: [quoteGoNumbers, ...Object.values(DEFAULT_SCALAR_STYLE_RULES)],
  });
}
