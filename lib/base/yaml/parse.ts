import { constructFromEvents, parseEvents, YAMLException } from 'js-yaml';
import { describeProblem, type Problem, TkadmError } from '../errors/error.js';
import { outlineDocuments } from './outline.js';
import { goSchema } from './scalars.js';

/** Far above any real file, and low enough that a refusal is immediate. Sizes are in characters. */
export const YAML_LIMITS = {
  size: 4 * 1024 * 1024,
  depth: 100,
  items: 100_000,
  expandedSize: 8 * 1024 * 1024,
} as const;

type Limits = Readonly<Record<'size' | 'items' | 'expandedSize', number>>;

/** One document of a YAML or JSON text. */
export interface YamlDocument {
  readonly value: unknown;
  /** `source:line:column` by field path, such as `a.b[0]`. The document itself has the empty path. */
  readonly positions: ReadonlyMap<string, string>;
  /** Keys given more than once. As in Go, the last value counts. */
  readonly repeatedKeys: readonly { readonly path: string; readonly location: string }[];
}

function invalidYaml(problem: Problem): TkadmError {
  const { hint } = problem;
  return new TkadmError({ code: 'invalid-yaml', message: describeProblem(problem), hint, problems: [problem] });
}

function locator(text: string, source: string): (offset: number) => string {
  const starts = [0, ...Array.from(text.matchAll(/\r\n?|\n/g), (end) => end.index + end[0].length)];
  return (offset) => {
    let [low, high] = [0, starts.length];
    while (high - low > 1) {
      const middle = (low + high) >> 1;
      if ((starts[middle] ?? 0) <= offset) low = middle;
      else high = middle;
    }
    return `${source}:${low + 1}:${offset - (starts[low] ?? 0) + 1}`;
  };
}

/** A value in quotes or brackets, and then something that is no comment. */
const TEXT_AFTER_VALUE = /^\s*(- +|(- +)?[\w./-]+: +)("[^"\\]*"|'[^']*'(?!')|\[[^[\]]*]|\{[^{}]*})\s*[^\s#:]/;

/** The parser's own error is not kept as a cause, since it quotes lines that may hold secrets. */
function syntaxProblem(error: YAMLException, text: string, source: string): Problem {
  const { mark, reason } = error;
  const location = mark ? `${source}:${mark.line + 1}:${mark.column + 1}` : source;
  const line = (mark && text.split(/\r\n?|\n/)[mark.line]) ?? '';
  if (/maxDepth/.test(reason)) return { location, message: `nested past the limit of ${YAML_LIMITS.depth} levels` };
  if (/limit|exceeded/.test(reason)) return { location, message: reason };
  if (/^ *\t/.test(line)) return { location, message: 'a tab is used to indent', hint: 'Indent with spaces.' };
  if (/(^ *|:)\u00a0/m.test(text.slice(0, mark?.position) + line)) {
    return { location, message: 'there is a no-break space at or before this place', hint: 'Use plain spaces.' };
  }
  if (text.trimStart().startsWith('```')) {
    return { location, message: 'the text is wrapped in a Markdown code fence', hint: 'Remove the ``` lines.' };
  }
  // The name of an alias or a tag may be the rest of an unquoted password.
  if (/alias|\btag\b/.test(reason)) {
    return { location, message: 'unknown alias or tag', hint: 'Put quotes around a value that starts with * or !.' };
  }
  const [before, after] = [line.slice(0, mark?.column), line.slice(mark?.column)];
  if (TEXT_AFTER_VALUE.test(line)) {
    const hint = 'Remove it, or make it a comment with a space and # before it.';
    return { location, message: 'there is text after the end of the value', hint };
  }
  if (/\w: +[^\s"'[{]/.test(before) && /^:(\s|$)/.test(after)) {
    const hint = 'Put quotes around the value, or give each field a line of its own.';
    return { location, message: 'a value without quotes has a colon before a space or the end of the line', hint };
  }
  return { location, message: `not valid YAML: ${reason}`, hint: 'Check the indentation and quotes up to there.' };
}

/** Counts the marks that can start an item, since parsing millions of them would itself take seconds and a gigabyte. */
function hasTooManyItems(text: string, limit: number): boolean {
  const marks = text.matchAll(/[,[{]|[-:?]\s/g);
  for (let count = 0; count <= limit; count++) if (marks.next().done) return false;
  return true;
}

/**
 * Every document of a text, read as Kubernetes reads YAML. Those that are empty or hold only comments are left out.
 * @param source names the text in positions and errors
 */
export function parseYamlDocuments(text: string, source: string, limits: Limits = YAML_LIMITS): YamlDocument[] {
  if (text.length > limits.size) {
    throw invalidYaml({ location: source, message: `larger than the limit of ${limits.size / 2 ** 20} MiB` });
  }
  if (hasTooManyItems(text, limits.items)) {
    const message = `has more than the limit of ${limits.items} fields and list items`;
    throw invalidYaml({ location: source, message, hint: 'Check that it is the right file, and what generated it.' });
  }
  // Files joined with `cat` keep each one's byte order mark.
  const clean = text.replace(/^\ufeff/gm, '');
  try {
    const events = parseEvents(clean, { maxDepth: YAML_LIMITS.depth });
    const outlines = outlineDocuments(clean, events, { size: limits.expandedSize, items: limits.items });
    const values = constructFromEvents(events, { source: clean, schema: goSchema(), json: true });
    const locate = locator(clean, source);
    return outlines
      .map(({ offsets, repeats }, index) => ({
        value: values[index],
        positions: new Map(Array.from(offsets, ([path, offset]) => [path, locate(offset)])),
        repeatedKeys: repeats.map(({ path, offset }) => ({ path, location: locate(offset) })),
      }))
      .filter(({ value }) => value !== null && value !== undefined);
  } catch (error) {
    throw error instanceof YAMLException ? invalidYaml(syntaxProblem(error, clean, source)) : error;
  }
}

/** The value of a text that holds one document, or `undefined` when it holds none. */
export function parseYaml(text: string, source: string): unknown {
  const [first, second] = parseYamlDocuments(text, source);
  if (second) {
    throw invalidYaml({ location: second.positions.get('') ?? source, message: 'only one document is expected here' });
  }
  return first?.value;
}
