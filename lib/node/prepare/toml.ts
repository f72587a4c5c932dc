// Edits of a TOML text that leave every other byte of it as it is.

import { type AST, getStaticTOMLValue, parseTOML } from 'toml-eslint-parser';

export type TomlKey = readonly string[];
export type TomlValue = string | number | boolean | readonly string[];

type Table = AST.TOMLTopLevelTable | AST.TOMLTable | AST.TOMLInlineTable;

interface Placed<Node> {
  readonly key: TomlKey;
  readonly node: Node;
}

/** @throws the parser's error, with `lineNumber` and `column` */
export function readToml(text: string): unknown {
  return getStaticTOMLValue(parse(text));
}

/** The text with one key set. A new key goes into its table, or else into a new table at the end. */
export function setTomlKey(text: string, key: TomlKey, value: TomlValue): string {
  const tables = tablesOf(text);
  const existing = findValue(tables, key);
  if (existing) return splice(text, existing.range, formatValue(value));

  const around = tables.filter((table) => table.key.length < key.length && startsWith(key, table.key));
  const { node, key: tableKey } = around.reduce((best, table) => (table.key.length > best.key.length ? table : best));
  const rest = key.slice(tableKey.length);
  const pairs = pairsOf(node);
  const last = pairs.at(-1);
  if (node.type === 'TOMLInlineTable') {
    const at = last?.range[1] ?? node.range[0] + 1;
    return splice(text, [at, at], `${last ? ', ' : ''}${formatPair(rest, value)}`);
  }
  const newline = text.includes('\r\n') ? '\r\n' : '\n';
  // A table that dotted keys have made cannot be opened again by a header.
  if (rest.length > 1 && !pairs.some((pair) => keyOf(pair)[0] === rest[0])) {
    const lines = ['', `[${formatKey(key.slice(0, -1))}]`, `  ${formatPair(key.slice(-1), value)}`, ''];
    return text + (text === '' || text.endsWith('\n') ? '' : newline) + lines.join(newline);
  }
  const before = last ?? (node.type === 'TOMLTable' ? node : undefined);
  if (!before) return text.replace(/^\uFEFF?/, (mark) => mark + formatPair(rest, value) + newline);
  const indent = /^[ \t]*/.exec(text.slice(text.lastIndexOf('\n', before.range[0]) + 1))?.[0] + (last ? '' : '  ');
  const lineEnd = before.range[1] + text.slice(before.range[1]).search(/\r?\n|$/);
  return splice(text, [lineEnd, lineEnd], newline + indent + formatPair(rest, value));
}

/** The text without these strings in the array at `key`. */
export function removeTomlItems(text: string, key: TomlKey, unwanted: readonly string[]): string {
  const array = findValue(tablesOf(text), key);
  if (array?.type !== 'TOMLArray') return text;
  const item = array.elements.find((element) => unwanted.includes(String(getStaticTOMLValue(element))));
  if (!item) return text;
  const next = parse(text).tokens.find(({ range }) => range[0] >= item.range[1]);
  const withoutComma = next?.value === ',' ? splice(text, next.range, '') : text;
  return removeTomlItems(splice(withoutComma, item.range, ''), key, unwanted);
}

/**
 * A space in place of a byte order mark keeps every position. The added line end is for the parser, which misplaces a
 * `0` that ends the text.
 */
function parse(text: string): AST.TOMLProgram {
  return parseTOML(`${text.replace(/^\uFEFF/, ' ')}\n`);
}

function tablesOf(text: string): Placed<Table>[] {
  const withInline = (table: Placed<Table>): Placed<Table>[] => [
    table,
    ...pairsOf(table.node).flatMap((pair) =>
      pair.value.type === 'TOMLInlineTable'
        ? withInline({ key: [...table.key, ...keyOf(pair)], node: pair.value })
        : [],
    ),
  ];
  const [top] = parse(text).body;
  const headed = top.body.flatMap((node) =>
    node.type === 'TOMLTable' ? [{ key: node.resolvedKey.map(String), node }] : [],
  );
  return [{ key: [], node: top }, ...headed].flatMap(withInline);
}

function findValue(tables: readonly Placed<Table>[], key: TomlKey): AST.TOMLContentNode | undefined {
  const values = tables.flatMap((table) =>
    pairsOf(table.node).map((pair) => ({ key: [...table.key, ...keyOf(pair)], node: pair.value })),
  );
  return values.find((value) => value.key.length === key.length && startsWith(key, value.key))?.node;
}

function pairsOf(table: Table): AST.TOMLKeyValue[] {
  return table.body.flatMap((node) => (node.type === 'TOMLKeyValue' ? [node] : []));
}

function keyOf(pair: AST.TOMLKeyValue): string[] {
  return getStaticTOMLValue(pair.key);
}

function startsWith(key: TomlKey, start: TomlKey): boolean {
  return start.every((part, index) => key[index] === part);
}

function splice(text: string, [start, end]: readonly [number, number], replacement: string): string {
  return text.slice(0, start) + replacement + text.slice(end);
}

function formatPair(key: TomlKey, value: TomlValue): string {
  return `${formatKey(key)} = ${formatValue(value)}`;
}

function formatKey(key: TomlKey): string {
  return key.map((part) => (/^[\w-]+$/.test(part) ? part : JSON.stringify(part))).join('.');
}

function formatValue(value: TomlValue): string {
  return typeof value === 'object' ? `[${value.map(formatValue).join(', ')}]` : JSON.stringify(value);
}
