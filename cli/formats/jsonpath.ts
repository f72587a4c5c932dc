import { type JsonValue, query } from 'jsonpath-rfc9535';
import { TkadmError } from '../../lib/index.js';
import { usageError } from '../frame/usage.js';
import { nest, type Piece, type Render, stringIn, type TemplateNode } from './template.js';

export interface JsonPathOptions {
  readonly allowsMissing: boolean;
  /** Each expression's matches as a JSON list. */
  readonly asJson: boolean;
}

function piecesOf(template: string): Piece[] {
  return template.split(/\{((?:"(?:\\.|[^"\\])*"|'[^']*'|[^}])*)\}/).map((part, index) => {
    if (index % 2 === 1) return { action: part.trim() };
    if (part.includes('{')) throw usageError('The JSONPath template has a { without its }');
    return { text: part };
  });
}

function matches(expression: string, value: unknown): unknown[] {
  const path = expression
    .replace(/^[$@]/, '')
    .replace(/^(?=\w)/, '.')
    .replace(/^\.(?=\[|$)/, '');
  try {
    return query(value as JsonValue, `$${path}`);
  } catch {
    throw usageError(`Cannot read the JSONPath expression {${expression}}`);
  }
}

/** Kubernetes' JSONPath templates: text, with RFC 9535 paths, strings and `range` in braces. */
export function compileJsonPath(template: string, { allowsMissing, asJson }: JsonPathOptions): Render {
  const nodes = nest(piecesOf(template), ['range']);

  function find(expression: string, value: unknown): unknown[] {
    const found = matches(expression, value);
    if (found.length > 0 || allowsMissing) return found;
    const hint = '-o json shows the fields that there are.';
    throw new TkadmError({ code: 'missing-template-key', message: `Nothing matches {${expression}}`, hint });
  }

  function render(node: TemplateNode, value: unknown): string {
    if ('text' in node) return node.text;
    if ('body' in node)
      return find(node.subject, value)
        .map((item) => renderAll(node.body, item))
        .join('');
    const literal = stringIn(node.action);
    if (literal !== undefined) return literal;
    const found = find(node.action, value);
    if (asJson) return `${JSON.stringify(found, null, 4)}\n`;
    return found.map((item) => (typeof item === 'string' ? item : JSON.stringify(item))).join(' ');
  }

  const renderAll = (all: readonly TemplateNode[], value: unknown): string =>
    all.map((node) => render(node, value)).join('');
  return (object) => renderAll(nodes, object);
}
