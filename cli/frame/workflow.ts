import {
  type ConfirmOptions,
  listPhases,
  type Phase,
  type Preview,
  type RunSummary,
  type TkadmEvent,
  type Workflow,
} from '../../lib/index.js';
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
      ([, { phases }]) => phases?.some((path) => `${only}/`.startsWith(`${path}/`)) ?? true,
    );
    const run = (invocation: Invocation<F>): Promise<void> => options.run(invocation, only);
    return { args, flags: Object.fromEntries(taken), showsProgress: true, run };
  }

  function commandsFor(phases: readonly Phase[], parent: string): Command[] {
    return phases.map((phase) => {
      const path = `${parent}${phase.name}`;
      const heading = { name: phase.name, summary: phase.summary, aliases: aliases[path] };
      if (!phase.children) return { ...heading, ...runnable(path) };
      const all = { name: 'all', summary: `Run every phase of ${path}`, ...runnable(path) };
      return { ...heading, children: [all, ...commandsFor(phase.children, `${path}/`)] };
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

/** A log of the output must not hold the administrator's key, or a token that was to be withheld. */
const ONLY_FOR_PROGRAMS = { kubeconfigText: undefined, joinConfig: undefined, controlPlaneJoinConfig: undefined };

/** Ends a run's output: the result under `-o json`, the count of changes after a dry run, or else `closing`. */
export function printResult(terminal: Terminal, result: RunSummary, closing?: string): void {
  const count = result.changes.length;
  if (terminal.isJson) terminal.print(JSON.stringify({ ...result, ...ONLY_FOR_PROGRAMS }, null, 2));
  else if (result.dryRun)
    terminal.print(`\nDry run: ${count} ${count === 1 ? 'change' : 'changes'} found, and none made.`);
  else if (closing) terminal.print(closing);
}

/** The `confirm` that puts the library's questions to the user, or answers yes to them for `--yes`. */
export function asking(terminal: Terminal, yes = false): NonNullable<ConfirmOptions['confirm']> {
  return ({ question, changes = [] }: Preview) => {
    if (yes) return true;
    // With -o json the preview's events were not shown.
    if (terminal.isJson && changes.length > 0)
      terminal.note(changes.map(({ action, target, diff = '' }) => `Would ${action} ${target}\n${diff}`).join(''));
    return terminal.confirm(question);
  };
}

const ROUTINE: readonly (string | undefined)[] = ['would-wait', 'restarting', 'left-alone'];

/** The session that shows a dry run without its routine steps, and the preview for a question likewise or not at all. */
export function briefly({ session, terminal }: Invocation, showsPreview: boolean): Invocation['session'] {
  const isShown = (event: TkadmEvent): boolean => {
    if (event.preview && !showsPreview) return event.kind === 'warning';
    if (!event.preview && !session.dryRun) return true;
    return event.kind === 'info' ? !ROUTINE.includes(event.topic) : !event.kind.startsWith('phase-');
  };
  return { ...session, onEvent: (event) => isShown(event) && terminal.onEvent(event) };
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
