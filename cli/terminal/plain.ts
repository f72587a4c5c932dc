import type { Change, TkadmEvent } from '../../lib/index.js';
import { formatTime, indent, oneLine, type Paint, printable, type Style } from './text.js';

/** A way to show a run as it goes. */
export interface Display {
  onEvent(event: TkadmEvent): void;
  /** Takes whatever it redraws off the screen, so that something else can be written. */
  clear(): void;
}

const DONE: Readonly<Record<Change['action'], string>> = {
  create: 'Created',
  update: 'Updated',
  delete: 'Deleted',
  run: 'Ran',
};

const DIFF_STYLES: Readonly<Record<string, Style>> = { '+': 'green', '-': 'red', '@': 'cyan' };

export interface PlainOptions {
  readonly write: (text: string) => void;
  readonly paint: Paint;
  readonly dryRun: boolean;
}

/** A line for each event, for logs and pipes, and a diff for each change of a dry run. */
export function createPlainDisplay({ write, paint, dryRun }: PlainOptions): Display {
  function describe(event: TkadmEvent): string | undefined {
    switch (event.kind) {
      case 'phase-start':
        return event.summary;
      case 'phase-skip':
        return `Skipped ${event.phase}: ${event.reason}`;
      case 'phase-end':
        return event.status === 'done' && event.milliseconds >= 1000 && !event.phase?.includes('/')
          ? `Done in ${formatTime(event.milliseconds)}`
          : undefined;
      case 'change':
        return `${dryRun ? `Would ${event.action}` : DONE[event.action]} ${event.target}`;
      case 'wait':
        return `Waiting for ${event.what}${event.reason ? `: ${oneLine(event.reason)}` : ''}`;
      case 'wait-end':
        return `Waited ${formatTime(event.milliseconds)} for ${event.what}`;
      case 'info':
        return event.message;
      default:
        return undefined;
    }
  }

  let workflow: string | undefined;
  return {
    clear(): void {},
    onEvent(event): void {
      if (event.kind === 'workflow-start') workflow = event.workflow;
      const line = describe(event);
      const tag = event.phase?.split('/')[0] ?? workflow;
      if (line !== undefined) write(`${tag ? `${paint('dim', `[${tag}]`)} ` : ''}${printable(line)}\n`);
      if (event.kind === 'change' && event.diff?.trim()) write(`${paintDiff(event.diff, paint)}\n`);
    },
  };
}

/** A diff in colour, indented beneath its change. */
export function paintDiff(diff: string, paint: Paint): string {
  const lines = printable(diff).trimEnd().split('\n');
  const painted = lines.map((line) => {
    const style = DIFF_STYLES[line.charAt(0)];
    return style ? paint(style, line) : line;
  });
  return indent(painted.join('\n'), '    ');
}
