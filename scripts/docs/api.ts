import { type Declaration, Declarations, withoutComments } from './declarations.js';
import { page } from './markdown.js';

const ENTRY_POINTS = {
  tkadm: 'lib',
  'tkadm/phases': 'phases',
  'tkadm/componentconfigs': 'componentconfigs',
  'tkadm/cluster': 'phases/workflows/cluster',
};

/** The schemas that the config's types are inferred from. Callers name those types, and never these. */
function isSchema({ name, file }: Declaration): boolean {
  return file.includes('/model/schema/') || name === 'DeepReadonly';
}

function section({ name, parts }: Declaration): string {
  const texts = parts.flatMap(({ comment, code }) => [
    comment
      .replace(/\{@link (\w+)\}/g, '`$1`')
      .replace(/^@throws/gm, '\nThrows')
      .replace(/^@returns/gm, '\nReturns')
      .replace(/^@param (\w+)/gm, '\n`$1`:'),
    `\`\`\`ts\n${code}\n\`\`\``,
  ]);
  return [`### ${name}`, ...texts].filter(Boolean).join('\n\n');
}

function bare(declarations: readonly Declaration[]): string {
  return declarations.flatMap(({ parts }) => parts.map(({ code }) => withoutComments(code))).join('\n');
}

/** The reference, and the report: every signature without its comments, so that a diff shows only real changes. */
export function apiPages(): { reference: string; report: string } {
  const all = new Declarations();
  const entries = Object.entries(ENTRY_POINTS).map(([name, folder]) => ({
    name,
    exports: all.exportsOf(`dist/${folder}/index.d.ts`),
  }));
  const exported = entries.flatMap(({ exports }) => exports);
  const reached = new Set(exported);
  for (const declaration of reached) for (const mentioned of all.mentionedBy(declaration)) reached.add(mentioned);
  // The error codes have a page of their own.
  const hidden = [...reached].filter((one) => !exported.includes(one) && one.name !== 'ERROR_MEANINGS');
  const source = ({ file }: Declaration): string => file.replace(/^dist\/|\.d(?=\.ts)/g, '');
  const problems = [
    ...hidden
      .filter((one) => !isSchema(one))
      .map((one) => `Export ${one.name} of ${source(one)}: a public signature mentions it.`),
    ...exported
      .filter(({ parts }) => !parts[0]?.comment)
      .map((one) => `Give ${one.name} of ${source(one)} a TSDoc comment.`),
  ];
  if (problems.length > 0) throw new Error(problems.join('\n'));
  return {
    reference: page(
      'API reference',
      'Everything that the entry points export. [The library guide](../library.md) shows how it fits together.',
      ...entries.flatMap(({ name, exports }) => [`## \`${name}\``, ...exports.map(section)]),
    ),
    report: [
      '// The public API, made by `npm run docs`. A change here is a change for every caller.\n',
      ...entries.map(({ name, exports }) => `// ${name}\n\n${bare(exports)}\n`),
      `// Not exported: what the types of the config are made from\n\n${bare(hidden)}\n`,
    ].join('\n'),
  };
}
