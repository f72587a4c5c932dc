import { TkadmError } from '../../lib/base/errors/error.js';
import type { Phase } from '../../lib/engine/phase.js';
import { isWithin, listPhases, pathOf } from '../../lib/engine/tree.js';
import type { Workflow } from '../../lib/engine/workflow.js';
import type { RunSummary } from '../../phases/workflows/run/run.js';
import type { Terminal } from '../terminal/terminal.js';
import { formatTable, indent } from '../terminal/text.js';
import type { Arguments, Command, CommandBody, Invocation } from './command.js';
import type { Flags } from './flags.js';

export interface WorkflowCommandOptions<F extends Flags> {
  readonly workflow: Workflow;
  readonly description?: string;
  readonly args?: Arguments;
  /** For the whole workflow and for each phase, unless a flag names its `phases`. */
  readonly flags: F;
  /** Other names for phases, by path. */
  readonly aliases?: Readonly<Record<string, readonly string[]>>;
  /** `only` is the path of the phase that was named, and is absent for the whole workflow. */
  run(invocation: Invocation<F>, only: string | undefined): Promise<void>;
}

/** The command for a workflow, with `phase ...` beneath it made from its tree. */
export function workflowCommand<F extends Flags>(options: WorkflowCommandOptions<F>): CommandBody {
  const { workflow, args, flags, aliases = {} } = options;

  function runnable(only: string | undefined): CommandBody {
    const taken = Object.entries(flags).filter(
      ([, { phases }]) => phases?.some((path) => only !== undefined && isWithin(only, path)) ?? true,
    );
    const run = (invocation: Invocation<F>): Promise<void> => options.run(invocation, only);
    return { args, flags: Object.fromEntries(taken), showsProgress: true, run };
  }

  function commandsFor(phases: readonly Phase[], parent: string): Command[] {
    return phases.map((phase) => {
      const path = pathOf(parent, phase);
      const heading = { name: phase.name, summary: phase.summary, aliases: aliases[path] };
      if (!phase.children) return { ...heading, ...runnable(path) };
      const all = { name: 'all', summary: `Run every phase of ${path}`, ...runnable(path) };
      return { ...heading, children: [all, ...commandsFor(phase.children, path)] };
    });
  }

  const rows = listPhases(workflow.phases).map(({ path, phase }) => [
    path.replace(/[^/]+\//g, '  ').replace(/ (?=\S)/, ' /'),
    phase.summary,
  ]);
  const phaseList = `Phases, in order:\n${indent(formatTable(rows, 2), '  ')}`;
  return {
    ...runnable(undefined),
    description: [options.description, phaseList].filter(Boolean).join('\n\n'),
    children: [
      { name: 'phase', summary: `Run one phase of ${workflow.name}`, children: commandsFor(workflow.phases, '') },
    ],
  };
}

/** Ends a run's output: the result under `-o json`, the count of changes after a dry run, or else `closing`. */
export function printResult(terminal: Terminal, result: RunSummary, closing?: string): void {
  const count = result.changes.length;
  if (terminal.isJson) terminal.print(JSON.stringify(result, null, 2));
  else if (result.dryRun)
    terminal.print(`\nDry run: ${count} ${count === 1 ? 'change' : 'changes'} found, and none made.`);
  else if (closing) terminal.print(closing);
}

/** Asks, and stops the command unless the answer is yes. `flag` is the one that skips the question. */
export async function requireYes(terminal: Terminal, question: string, flag: string): Promise<void> {
  if (await terminal.confirm(question)) return;
  const message = 'It was not confirmed, so nothing was changed';
  throw new TkadmError({ code: 'not-confirmed', message, hint: `Answer y, or pass ${flag}.` });
}

/** The session for a call that only looks, and whose progress is of no interest. */
export function warningsOnly({ session, terminal }: Pick<Invocation, 'session' | 'terminal'>): Invocation['session'] {
  return { ...session, onEvent: (event) => event.kind === 'warning' && terminal.warn(event) };
}

/** The session for a call whose stdout scripts read line by line. What it waits for, and why, goes to stderr. */
export function withoutProgress({
  session,
  terminal,
}: Pick<Invocation, 'session' | 'terminal'>): Invocation['session'] {
  return {
    ...session,
    onEvent(event): void {
      if (event.kind === 'warning') terminal.warn(event);
      if (event.kind === 'wait' && event.reason) terminal.note(`Waiting for ${event.what}: ${event.reason}`);
    },
  };
}

/** Whether a phase of the run did its work. */
export function hasRun({ phases }: RunSummary, phase: string): boolean {
  return phases.some(({ path, status }) => path === phase && status === 'done');
}
