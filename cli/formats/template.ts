import { usageError } from '../frame/usage.js';

/** A piece of a template: text as it stands, or what was between its braces. */
export type Piece = { readonly text: string } | { readonly action: string };

/** Pieces with their blocks nested. */
export type TemplateNode =
  | Piece
  | {
      readonly keyword: string;
      readonly subject: string;
      readonly body: TemplateNode[];
      readonly otherwise: TemplateNode[];
    };

/** Fills a template in from an object. */
export type Render = (object: unknown) => string;

/** Nests what stands between a keyword and its `end`, with an `else` if there is one. */
export function nest(pieces: readonly Piece[], keywords: readonly string[]): TemplateNode[] {
  const top: TemplateNode[] = [];
  const open: { into: TemplateNode[]; otherwise: TemplateNode[] }[] = [];
  for (const piece of pieces) {
    const action = 'action' in piece ? piece.action : '';
    const [, keyword = '', subject = ''] = /^(\w+)\s+(.+)$/s.exec(action) ?? [];
    const block = open.at(-1);
    if (action === 'end' || action === 'else') {
      if (!block) throw usageError(`The template has an ${action} outside any block`);
      if (action === 'end') open.pop();
      else block.into = block.otherwise;
    } else if (keywords.includes(keyword)) {
      const node = { keyword, subject, body: [], otherwise: [] };
      (block?.into ?? top).push(node);
      open.push({ into: node.body, otherwise: node.otherwise });
    } else (block?.into ?? top).push(piece);
  }
  if (open.length > 0) throw usageError('The template has a block without its end');
  return top;
}

/** The text of a quoted string, or nothing if it is not one. */
export function stringIn(word: string): string | undefined {
  const [, quote, inner = ''] = /^(["'`])((?:\\.|(?!\1).)*)\1$/s.exec(word) ?? [];
  if (quote === undefined) return undefined;
  const escapes: Record<string, string> = { n: '\n', t: '\t', r: '\r' };
  return quote === '`' ? inner : inner.replace(/\\(.)/gs, (_whole, letter) => escapes[letter] ?? letter);
}
