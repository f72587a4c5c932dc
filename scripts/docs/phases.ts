import { listPhases, type Phase, type Workflow } from 'tkadm';
import * as exported from 'tkadm/phases';
import { page, table } from './markdown.js';

const RERUN = { converge: 'Runs', verify: 'Only warns', skip: 'Skipped' };

function rowsOf(workflow: Workflow): string[][] {
  const placed = listPhases(workflow.phases);
  const rerunOf = (path: string): NonNullable<Phase['rerun']> =>
    placed.findLast((other) => `${path}/`.startsWith(`${other.path}/`) && other.phase.rerun)?.phase.rerun ?? 'converge';
  return placed.map(({ path, phase }) => {
    const name = Object.entries(exported).find(([, value]) => value === phase)?.[0];
    return [`\`${path}\``, phase.summary, RERUN[rerunOf(path)], name ? `\`${name}\`` : ''];
  });
}

function isWorkflow(value: unknown): value is Workflow {
  return typeof value === 'object' && value !== null && 'prepare' in value;
}

const WORKFLOWS = Object.entries<unknown>(exported).flatMap(([name, value]) =>
  isWorkflow(value) ? [[name, value] as const] : [],
);

/** The source of the type that has each workflow's paths. */
export function pathsModule(): string {
  const fields = WORKFLOWS.map(([name, { phases }]) => {
    const paths = listPhases(phases).flatMap(({ path, phase }) => (phase.children ? [path, `${path}/all`] : [path]));
    const inOneLine = `  readonly ${name}: ${paths.map((path) => `'${path}'`).join(' | ')};`;
    return inOneLine.length <= 120
      ? inOneLine
      : `  readonly ${name}:${paths.map((path) => `\n    | '${path}'`).join('')};`;
  });
  return `// Made by \`npm run docs\`.

/** The paths of each built-in workflow's phases, as \`skip\`, \`only\` and the composing functions take them. */
export interface PhasePaths {
${fields.join('\n')}
}
`;
}

export function phasesPage(): string {
  return page(
    'Phases',
    'Each workflow of `tkadm/phases`, in order. A path is what `skip`, `only`, `--skip-phases` and the composing functions take. "Again" is what a phase does when its whole workflow runs again on a node where it has finished.',
    ...WORKFLOWS.flatMap(([name, workflow]) => [
      `## \`${name}\``,
      table(['Path', 'Does', 'Again', 'Exported as'], rowsOf(workflow)),
    ]),
  );
}
