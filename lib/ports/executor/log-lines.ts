import { redact } from '../../base/effects/redact.js';

/** What a program's last words say went wrong. */
export interface LogVerdict {
  /**
   * `bad-flag` cannot go away by itself. `no-answer` may at any time: something that the program needs was slow or not
   * up yet. The others count once they repeat, and `crash` is anything not known.
   */
  readonly kind: 'bad-flag' | 'missing-file' | 'port-in-use' | 'no-answer' | 'crash';
  /** The line that says it, without its time and source position. */
  readonly line: string;
  /** The flag's name, the file's path or the port. */
  readonly subject?: string;
  readonly evidence: readonly string[];
}

const KINDS: readonly (readonly [LogVerdict['kind'], RegExp])[] = [
  ['bad-flag', /unknown (?:shorthand )?flag: -*([\w.-]+)/],
  ['bad-flag', /flag provided but not defined: -*([\w.-]+)/],
  ['bad-flag', /invalid argument .* for \\?"(?:-\w, )?--([\w.-]+)\\?" flag/],
  ['bad-flag', /invalid (?:boolean )?value .* for (?:flag )?-+([\w.-]+)/],
  ['missing-file', /(?:open|stat|lstat|read) (\/[^\s:"\\]+): no such file or directory/],
  ['port-in-use', /:(\d+): bind: address already in use/],
];
const NO_ANSWER =
  /deadline ?exceeded|timed out|\btimeout\b|connection (refused|reset)|no such host|no route to host|network is unreachable|code = Unavailable/i;
const FATAL = /^F\d{4} |^Error: |^panic: |"command failed"|"level":"(fatal|panic)"/;
const ERROR = /^E\d{4} |"level":"error"|^error\b/i;
const LONGEST_LINE = 600;

/** Finds, in the log of a program that has exited, the line that says why. */
export function verdictOf(log: readonly string[]): LogVerdict {
  const lines = log.filter((line) => line.trim() !== '');
  // A bad flag is followed by pages of usage, whose text must not be taken for an error.
  const decisive =
    lines.find((line) => kindOf(line).kind === 'bad-flag') ??
    lines.findLast((line) => FATAL.test(line)) ??
    lines.slice(-3).findLast((line) => ERROR.test(line)) ??
    lines.at(-1) ??
    'it wrote nothing';
  const before = lines.slice(0, Math.max(0, lines.lastIndexOf(decisive))).filter((line) => ERROR.test(line));
  return { ...kindOf(decisive), line: essence(decisive), evidence: [...before.slice(-2), decisive].map(shown) };
}

function kindOf(line: string): Pick<LogVerdict, 'kind' | 'subject'> {
  for (const [kind, pattern] of KINDS) {
    const subject = pattern.exec(line)?.[1];
    if (subject !== undefined) return { kind, subject };
  }
  return { kind: NO_ANSWER.test(line) ? 'no-answer' : 'crash' };
}

/** The message of a klog or zap line. */
export function essence(line: string): string {
  const quoted =
    /(?:\berr=|"error":)"((?:[^"\\]|\\.)*)"/.exec(line)?.[1] ?? /"msg":"((?:[^"\\]|\\.)*)"/.exec(line)?.[1];
  return shown(quoted?.replace(/\\+"/g, '"') ?? line.replace(/^[IWEF]\d{4} [^\]]*\] |^Error: /, ''));
}

/** A log line as an error may carry it. */
export function shown(line: string): string {
  const safe = redact(line);
  return safe.length > LONGEST_LINE ? `${safe.slice(0, LONGEST_LINE)}…` : safe;
}

/** The lines of a container's log file, without the runtime's time and stream on each. */
export function containerLogLines(text: string): string[] {
  return text.replace(/^\S+ std(?:out|err) (?:P (.*)\n|F ?)/gm, '$1').split('\n');
}
