import { DEFAULT_SCALAR_STYLE_RULES, dump, SCALAR_STYLE, type ScalarLayout, strTag } from 'js-yaml';
import { goNumber } from './scalars.js';

function quoteGoNumbers(layout: ScalarLayout): void {
  const { tag, value } = layout.node;
  if (tag === strTag.tagName && goNumber(value) !== undefined) layout.style = SCALAR_STYLE.DOUBLE_QUOTED;
}

/** One YAML document laid out as kubeadm's are. Every string reads back in Go as the same string. */
export function dumpYaml(value: unknown): string {
  return dump(value, {
    sortKeys: true,
    lineWidth: -1,
    noRefs: true,
    seqNoIndent: true,
    skipInvalid: true,
    quoteStyle: 'double',
    scalarStyleRules: [quoteGoNumbers, ...Object.values(DEFAULT_SCALAR_STYLE_RULES)],
  });
}
