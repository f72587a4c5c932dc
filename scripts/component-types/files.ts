import { execFileSync } from 'node:child_process';
import { type DocumentedComponent, documentedComponent } from '../../lib/model/schema/component-docs/components.js';
import { COMPONENT_CHOICES } from '../../lib/model/schema/component-types.js';
import { DESCRIPTIONS } from '../../lib/model/schema/descriptions.js';
import { DOCUMENT_TYPES } from '../../lib/model/schema/documents.js';
import type { GoFields, GoType } from '../../lib/model/schema/go-types.js';

export const COMMAND = 'npm run types';

const COMPONENTS = [
  { name: 'kubelet', file: 'kubelet', owner: "The kubelet's" },
  { name: 'kubeProxy', file: 'kube-proxy', owner: "kube-proxy's" },
] as const;

const SCALARS = {
  text: 'string',
  flag: 'boolean',
  integer: 'number',
  number: 'number',
  duration: 'string',
  interval: 'string | number',
  quantity: 'string | number',
};

const OTHER_FIELDS = [
  '/** A field that tkadm does not know is passed on as it is. */',
  'readonly [field: string]: unknown;',
];

/** Leaves room for the deepest indentation within the 120 columns of a line. */
const COMMENT_LINE = /\S.{0,96}(?=\s|$)/g;

function comment(...paragraphs: string[]): string[] {
  const lines = paragraphs.flatMap((text) => ['', ...(text.match(COMMENT_LINE) ?? [])]).slice(1);
  return lines.length === 1 ? [`/** ${lines[0]} */`] : ['/**', ...lines.map((line) => ` * ${line}`.trimEnd()), ' */'];
}

/** Editors offer the values, but any string fits: without `as const`, that is the type of a variable's field. */
const suggested = (values: readonly string[]): string =>
  [...values.map((value) => `'${value}'`), '(string & {})'].join(' | ');

const block = (lines: readonly string[]): string => `{\n${lines.join('\n').replace(/^/gm, '  ')}\n}`;

/** The members of a config's interface. It throws unless the fields and the descriptions have the same paths. */
export function membersOf(name: string, { fields, docs }: DocumentedComponent): string[] {
  const unused = new Set(Object.keys(docs));

  function typeOf(type: GoType, path: string): string {
    const choices = COMPONENT_CHOICES[`${name}.${path}`];
    if (typeof type === 'string') return choices ? suggested(choices) : SCALARS[type];
    if ('list' in type) return `ReadonlyArray<${typeOf(type.list, path)}>`;
    if ('map' in type) return `Readonly<Record<string, ${typeOf(type.map, path)} | Unset>>`;
    return block(members(type.fields, `${path}.`));
  }

  function members(known: GoFields, prefix: string): string[] {
    const sorted = Object.entries(known).sort(([first], [second]) => (first < second ? -1 : 1));
    const lines = sorted.flatMap(([field, { type, written }]) => {
      const path = prefix + field;
      const description = docs[path];
      if (!description) throw new Error(`Describe ${name}.${path} in lib/model/schema/component-docs.`);
      unused.delete(path);
      const unset = written === 'or-null' ? 'null | Unset' : 'Unset';
      return [...comment(description), `readonly ${field}?: ${typeOf(type, path)} | ${unset};`];
    });
    return [...lines, ...OTHER_FIELDS];
  }

  const lines = members(fields, '');
  if (unused.size > 0) throw new Error(`${name} has descriptions of fields that it lacks: ${[...unused].join(', ')}`);
  return lines;
}

function sourceOf({ name, owner }: (typeof COMPONENTS)[number]): string {
  const { apiVersion, kind } = DOCUMENT_TYPES[name];
  const component = documentedComponent(kind);
  if (!component) throw new Error(`${kind} has no table of fields`);
  const header = Object.entries({ apiVersion, kind }).flatMap(([field, value]) => [
    ...comment(DESCRIPTIONS[field] ?? ''),
    `readonly ${field}?: ${suggested([value])} | Unset;`,
  ]);
  return [
    '// Generated from ../component-types.ts and ../component-docs. Change those, and then run:',
    `// ${COMMAND}`,
    '',
    ...comment(
      `${owner} settings, as in ${apiVersion}. A duration is text, such as \`1m30s\`.`,
      '`Unset` is what a field may hold to mean "not set". It is `never` in a config that tkadm fetched or resolved, ' +
        'where only the fields that kubeadm stores as null can be null.',
    ),
    `export interface ${kind}<Unset = null | undefined> ${block([...header, ...membersOf(name, component)])}\n`,
  ].join('\n');
}

function formatted(path: string, source: string): string {
  const biome = ['node_modules/@biomejs/biome/bin/biome', 'format', `--stdin-file-path=${path}`];
  return execFileSync(process.execPath, biome, { input: source, encoding: 'utf8' });
}

/** The text of each generated file, by its path in the project. */
export function componentTypeFiles(): Map<string, string> {
  return new Map(
    COMPONENTS.map((component) => {
      const path = `lib/model/schema/generated/${component.file}.ts`;
      return [path, formatted(path, sourceOf(component))];
    }),
  );
}
