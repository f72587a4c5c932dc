import { redact } from '../../lib/base/effects/redact.js';
import { codeOf, describeProblem } from '../../lib/base/errors/error.js';
import type { TkadmEvent } from '../../lib/index.js';
import { type Problem, TkadmError, type TkadmErrorOptions } from '../../lib/index.js';
import { askSecret } from './ask-secret.js';
import type { Screen } from './canvas.js';
import { confirm } from './confirm.js';
import { createLiveDisplay } from './live.js';
import { hintForPeople, withFlagNames } from './option-names.js';
import { createPlainDisplay, type Display } from './plain.js';
import { formatError, formatWarning } from './problems.js';
import { type Paint, paintFor, printable } from './text.js';

/** How a command speaks to the user. */
export interface Terminal {
  /** `-o json` was given, so stdout must hold one object and nothing else. */
  readonly isJson: boolean;
  /** Writes lines to stdout. */
  print(text: string): void;
  /** Writes to stdout with no newline added. A text that `isPainted` has been made printable, and keeps its colours. */
  write(text: string, how?: { readonly isPainted: boolean }): void;
  /** Writes lines to stderr: what a person should read and a script should not. */
  note(text: string): void;
  warn(problem: Problem): void;
  /** False unless the answer is yes. It does not hang without a terminal. */
  confirm(question: string): Promise<boolean>;
  /** Asks without showing the answer. Nothing without a terminal. */
  askSecret(question: string): Promise<string | undefined>;
  onEvent(event: TkadmEvent): void;
  /** Shows all later events with a display of the command's own. */
  useDisplay(create: (output: Output) => Display): void;
}

/** Where progress goes. */
export interface Output {
  /** It drops what is written, if nobody wants progress. */
  write(text: string): void;
  readonly paint: Paint;
  /** Only if it can be redrawn. */
  readonly screen?: Screen;
}

/** What is known once the command line has been read. */
export interface Setting {
  readonly showsProgress: boolean;
  /** Log lines would tear a live display. */
  readonly isLogging: boolean;
  readonly dryRun: boolean;
  readonly signal?: AbortSignal;
  /** Words that no error or warning may repeat. */
  readonly secrets: readonly string[];
  /** The names of the command's flags. */
  readonly flags: readonly string[];
}

/** The terminal, as the frame sees it. */
export interface OwnedTerminal extends Terminal {
  begin(setting: Setting): void;
  fail(error: TkadmError): void;
  /** Fails if stdout could not be written, unless its reader had only lost interest. */
  close(): Promise<void>;
}

export interface TerminalOptions {
  readonly isJson: boolean;
  /** Those of the {@link Setting}, until it is known. */
  readonly secrets: readonly string[];
}

export function createTerminal({ isJson, secrets }: TerminalOptions): OwnedTerminal {
  const { stdout, stderr } = process;
  let setting: Setting = { showsProgress: false, isLogging: false, dryRun: false, secrets, flags: [] };
  let display: Display | undefined;
  let isOwnDisplay = false;
  let lostOutput: Error | undefined;
  // Without listeners, `tkadm init | head` would die halfway through.
  stdout.on('error', (error) => {
    if (codeOf(error) !== 'EPIPE') lostOutput ??= error;
  });
  stderr.on('error', () => {});

  const hide = (text: string): string =>
    redact(
      setting.secrets.reduce((rest, word) => rest.replaceAll(word, '(hidden)'), withFlagNames(text, setting.flags)),
    );
  const send = (stream: NodeJS.WriteStream, text: string): void => {
    display?.clear();
    stream.write(text);
  };
  const write: Terminal['write'] = (text, how) =>
    send(stdout, stdout.isTTY && !how?.isPainted ? printable(text) : text);
  // A config's warnings are shown when it is read, and the library reports them again.
  const warned = new Set<string>();
  function warn(problem: Problem): void {
    const text = describeProblem(problem);
    if (!warned.has(text)) send(stderr, `${hide(formatWarning(problem, paintFor(stderr)))}\n`);
    warned.add(text);
  }

  function outputFor(dryRun: boolean): Output {
    const stream = setting.showsProgress && !isJson ? stdout : stderr;
    const canRedraw = stream === stdout && stdout.isTTY && process.env.TERM !== 'dumb' && !setting.isLogging;
    const isWanted = stream === stdout || setting.isLogging || (dryRun && !isJson);
    return {
      write: (text) => isWanted && stream.write(text),
      paint: paintFor(stream),
      screen: canRedraw && !dryRun ? stdout : undefined,
    };
  }

  function displayFor(event: TkadmEvent): Display {
    const start = event.kind === 'workflow-start' ? event : undefined;
    const dryRun = start?.dryRun ?? setting.dryRun;
    const { screen, ...output } = outputFor(dryRun);
    return start && screen
      ? createLiveDisplay(screen, output.paint, start.phases)
      : createPlainDisplay({ ...output, dryRun });
  }

  return {
    isJson,
    write,
    warn,
    print: (text) => write(`${text}\n`),
    note: (text) => send(stderr, `${printable(text)}\n`),
    confirm(question): Promise<boolean> {
      display?.clear();
      return confirm(printable(question), setting.signal);
    },
    askSecret(question): Promise<string | undefined> {
      display?.clear();
      return askSecret(printable(question), setting.signal);
    },
    onEvent(event): void {
      if (!display || (event.kind === 'workflow-start' && !isOwnDisplay)) display = displayFor(event);
      if (event.kind === 'warning') warn({ ...event, location: event.host });
      display.onEvent(
        event.kind === 'phase-skip' ? { ...event, reason: withFlagNames(event.reason, setting.flags) } : event,
      );
    },
    useDisplay(create): void {
      display = create(outputFor(setting.dryRun));
      isOwnDisplay = true;
    },
    begin(known): void {
      setting = known;
    },
    fail(error): void {
      const hideTexts = (_key: string, value: unknown): unknown => (typeof value === 'string' ? hide(value) : value);
      const hint = hintForPeople(error.code, setting.flags) ?? error.hint;
      // Text by text: once laid out, a problem with the field `token` would read as that field and its value.
      const shown: TkadmErrorOptions = JSON.parse(JSON.stringify({ ...error.toJSON(), hint }, hideTexts));
      if (isJson) write(`${JSON.stringify({ error: shown }, undefined, 2)}\n`);
      // A key spans lines.
      const evidence = error.evidence.length > 0 ? hide(error.evidence.join('\n')).split('\n') : [];
      send(stderr, `${formatError(new TkadmError({ ...shown, evidence }), paintFor(stderr))}\n`);
      const stack = error.code === 'unexpected' && error.cause instanceof Error && error.cause.stack;
      if (stack && setting.isLogging) send(stderr, `${hide(printable(stack))}\n`);
    },
    async close(): Promise<void> {
      display?.clear();
      await new Promise((resolve) => stdout.write('', () => setImmediate(resolve)));
      if (!lostOutput) return;
      const message = `The command ran, but its output could not be written: ${lostOutput.message}`;
      throw new TkadmError({ code: 'output-failed', message, hint: 'Send stdout somewhere else, and run it again.' });
    },
  };
}
