import { EVENT_ID, type Event, getScalarValue, SCALAR_STYLE, YAMLException } from 'js-yaml';
import { type FieldPath, formatPath } from './value.js';

/** Each field beneath a long name would hold a copy of it. */
const LONGEST_PATH = 2000;

/** Where the fields of one document are, as offsets into the text. */
export interface Outline {
  /** By field path. The document itself has the empty path. */
  readonly offsets: Map<string, number>;
  /** Keys that a mapping has more than once, each at its later place. */
  readonly repeats: { readonly path: string; readonly offset: number }[];
}

/** How much a text stands for once its aliases are expanded, in characters and in fields and list items. */
interface Extent {
  size: number;
  items: number;
}

interface Walk extends Outline {
  readonly text: string;
  readonly events: Iterator<Event, undefined>;
  readonly anchors: Map<string, Extent>;
  readonly expansion: Extent;
  readonly limit: Extent;
}

function offsetOf(event: Event): number {
  if (event.type === EVENT_ID.ALIAS) return event.anchorStart - 1;
  if (event.type !== EVENT_ID.SCALAR) return 'start' in event ? event.start : -1;
  const quoted = event.style === SCALAR_STYLE.SINGLE_QUOTED || event.style === SCALAR_STYLE.DOUBLE_QUOTED;
  return event.valueStart - (quoted ? 1 : 0);
}

function nextChild(walk: Walk): Event | undefined {
  const event = walk.events.next().value;
  return event?.type === EVENT_ID.POP ? undefined : event;
}

function note(walk: Walk, path: FieldPath, event: Event): void {
  walk.expansion.items += 1;
  const [name, offset] = [formatPath(path), offsetOf(event)];
  if (name.length > LONGEST_PATH)
    YAMLException.throwAt(
      walk.text,
      Math.max(0, offset),
      `a field's path is longer than the limit of ${LONGEST_PATH} characters`,
    );
  if (offset >= 0) walk.offsets.set(name, offset);
}

function visitMapping(walk: Walk, path: FieldPath): void {
  const seen = new Set<string>();
  for (let key = nextChild(walk); key; key = nextChild(walk)) {
    const name = key.type === EVENT_ID.SCALAR ? getScalarValue(walk.text, key) : '?';
    const field = name === '<<' ? path : [...path, name];
    if (field !== path) {
      if (seen.has(name)) walk.repeats.push({ path: formatPath(field), offset: offsetOf(key) });
      seen.add(name);
      note(walk, field, key);
    }
    visit(walk, key, field);
    const value = nextChild(walk);
    if (value) visit(walk, value, field);
  }
}

function visitSequence(walk: Walk, path: FieldPath): void {
  for (let item = nextChild(walk), index = 0; item; item = nextChild(walk), index++) {
    note(walk, [...path, index], item);
    visit(walk, item, [...path, index]);
  }
}

function visit(walk: Walk, event: Event, path: FieldPath): void {
  if (!('anchorStart' in event)) return;
  const { expansion, limit } = walk;
  const anchor = event.anchorStart < 0 ? undefined : walk.text.slice(event.anchorStart, event.anchorEnd);
  if (event.type === EVENT_ID.ALIAS) {
    const { size = 0, items = 0 } = walk.anchors.get(anchor ?? '') ?? {};
    expansion.size += size;
    expansion.items += items;
    if (expansion.size <= limit.size && expansion.items <= limit.items) return;
    const passed = expansion.size > limit.size ? `${limit.size} characters` : `${limit.items} fields and list items`;
    YAMLException.throwAt(walk.text, offsetOf(event), `aliases expand past the limit of ${passed}`);
  }
  const before = { ...expansion };
  // An alias inside its own anchor never ends.
  if (anchor !== undefined) walk.anchors.set(anchor, { size: Number.POSITIVE_INFINITY, items: 0 });
  expansion.size += 1;
  if (event.type === EVENT_ID.MAPPING) visitMapping(walk, path);
  else if (event.type === EVENT_ID.SEQUENCE) visitSequence(walk, path);
  else expansion.size += event.valueEnd - event.valueStart;
  if (anchor !== undefined)
    walk.anchors.set(anchor, { size: expansion.size - before.size, items: expansion.items - before.items });
}

/** The outline of each document. It throws before anything is built when aliases expand past `limit`. */
export function outlineDocuments(text: string, parsed: readonly Event[], limit: Extent): Outline[] {
  const events = parsed.values();
  const expansion = { size: 0, items: 0 };
  const outlines: Outline[] = [];
  while (!events.next().done) {
    const walk: Walk = { text, events, expansion, limit, anchors: new Map(), offsets: new Map(), repeats: [] };
    for (let root = nextChild(walk); root; root = nextChild(walk)) {
      note(walk, [], root);
      visit(walk, root, []);
    }
    outlines.push({ offsets: walk.offsets, repeats: walk.repeats });
  }
  return outlines;
}
