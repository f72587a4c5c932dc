import { isRecord } from '../../lib/base/yaml/value.js';
import { TkadmError } from '../../lib/index.js';
import { usageError } from '../frame/usage.js';
import { nest, type Piece, type Render, stringIn, type TemplateNode } from './template.js';

const FUNCTIONS = new Map<string, (first: unknown, ...rest: unknown[]) => unknown>([
  ['index', (first, ...keys) => keys.reduce(memberOf, first)],
  ['len', (value) => (typeof value === 'string' ? Buffer.byteLength(value) : itemsOf(value).length)],
  ['eq', (first, ...others) => others.includes(first)],
  ['ne', (first, second) => first !== second],
  ['not', (value) => !isSet(value)],
  ['println', (...values) => `${values.map(show).join(' ')}\n`],
]);

function memberOf(value: unknown, key: unknown): unknown {
  return new Map(Object.entries(typeof value === 'object' && value !== null ? value : {})).get(String(key));
}

function sortedEntries(value: Record<string, unknown>): [string, unknown][] {
  return Object.entries(value).sort(([a], [b]) => (a < b ? -1 : 1));
}

function itemsOf(value: unknown): unknown[] {
  if (Array.isArray(value)) return value;
  return isRecord(value) ? sortedEntries(value).map(([, item]) => item) : [];
}

function isSet(value: unknown): boolean {
  return typeof value === 'object' ? itemsOf(value).length > 0 : Boolean(value);
}

/** As Go's `%v`. */
function show(value: unknown): string {
  if (Array.isArray(value)) return `[${value.map(show).join(' ')}]`;
  if (!isRecord(value)) return String(value ?? '<no value>');
  return `map[${sortedEntries(value)
    .map(([key, item]) => `${key}:${show(item)}`)
    .join(' ')}]`;
}

function piecesOf(template: string): Piece[] {
  const trimmed = template.replace(/\s*\{\{-\s/g, '{{').replace(/\s-\}\}\s*/g, '}}');
  return trimmed.split(/\{\{(.*?)\}\}/s).map((part, index) => {
    if (index % 2 === 1) return /^\/\*.*\*\/$/s.test(part) ? { text: '' } : { action: part.trim() };
    if (part.includes('{{')) throw usageError('The template has a {{ without its }}');
    return { text: part };
  });
}

function unsupported(word: string): never {
  const functions = [...FUNCTIONS.keys()].join(', ');
  const hint = `tkadm has fields, strings, range, if, with, else, ${functions}. For more, use -o json with jq.`;
  throw usageError(`"${word}" is not supported in a Go template`, hint);
}

/** The part of Go's text/template that picks fields out of an object. The rest is refused by name. */
export function compileGoTemplate(template: string, { allowsMissing }: { readonly allowsMissing: boolean }): Render {
  const nodes = nest(piecesOf(template), ['range', 'if', 'with']);

  return (root) => {
    function operand(word: string, dot: unknown): unknown {
      if (/^\d+$/.test(word)) return Number(word);
      if (!/^(\.|\$|\$?(\.\w+)+)$/.test(word)) return stringIn(word) ?? unsupported(word);
      const fields = word.split('.').slice(1).filter(Boolean);
      const value = fields.reduce(memberOf, word.startsWith('$') ? root : dot);
      if (value !== undefined || allowsMissing) return value;
      const hint = '-o json shows the fields that there are.';
      throw new TkadmError({ code: 'missing-template-key', message: `There is no field ${word}`, hint });
    }

    function evaluate(expression: string, dot: unknown): unknown {
      const [first = '', ...rest] = expression.match(/"(?:\\.|[^"\\])*"|`[^`]*`|\S+/g) ?? [];
      const call = FUNCTIONS.get(first);
      const value = call ? undefined : operand(first, dot);
      const [head, ...others] = rest.map((word) => operand(word, dot));
      if (call) return rest.length === 0 && first === 'println' ? '\n' : call(head, ...others);
      return rest.length === 0 ? value : unsupported(expression);
    }

    function render(node: TemplateNode, dot: unknown): string {
      if ('text' in node) return node.text;
      if ('action' in node) return show(evaluate(node.action, dot));
      const value = evaluate(node.subject, dot);
      if (!isSet(value)) return renderAll(node.otherwise, dot);
      if (node.keyword !== 'range') return renderAll(node.body, node.keyword === 'with' ? value : dot);
      return itemsOf(value)
        .map((item) => renderAll(node.body, item))
        .join('');
    }

    const renderAll = (all: readonly TemplateNode[], dot: unknown): string =>
      all.map((node) => render(node, dot)).join('');
    return renderAll(nodes, root);
  };
}
