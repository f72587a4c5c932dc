import { redact } from '../../base/effects/redact.js';
import { type Problem, TkadmError } from '../../base/errors/error.js';
import type { ConfigSource } from './config.js';
import { locate } from './locate.js';

const SUBJECTS_IN_MESSAGE = 5;
const PROBLEMS_SHOWN = 50;

/** A token or key may be pasted into any field, or run into a field's name where a space is missing. */
function hideSecrets(text: string): string {
  return redact(text).replace(/\b[\da-f]{64}\b/gi, '(hidden)');
}

/** A user's value as a message shows it: quoted, on one line and not too long. */
export function quote(value: unknown): string {
  const text = hideSecrets(JSON.stringify(value));
  return text.length > 100 ? `${text.slice(0, 100)}...` : text;
}

function inFileOrder(problems: readonly Problem[]): Problem[] {
  const line = ({ location = '' }: Problem): number => Number(/:(\d+):\d+$/.exec(location)?.[1] ?? 0);
  return problems.toSorted((a, b) => line(a) - line(b));
}

/** As many problems as a person will read, and then how many more there are. */
export function firstProblems(problems: readonly Problem[]): Problem[] {
  const more = problems.length - PROBLEMS_SHOWN;
  if (more <= 1) return [...problems];
  const { location } = problems[PROBLEMS_SHOWN] ?? {};
  const rest = { location, message: `${more} more problems are not shown`, hint: 'Fix those above, and try again.' };
  return [...problems.slice(0, PROBLEMS_SHOWN), rest];
}

/** The error that carries the problems of a config. */
export function invalidConfig(problems: readonly Problem[], file?: string): TkadmError {
  const sorted = inFileOrder(problems);
  const subjects = [...new Set(sorted.flatMap(({ subject }) => subject ?? []))];
  const named = subjects.slice(0, SUBJECTS_IN_MESSAGE).join(', ');
  const where = file !== undefined && sorted.every(({ location }) => location) ? ` in ${file}` : '';
  const more = subjects.length > SUBJECTS_IN_MESSAGE ? ' and more' : '';
  const message = `invalid configuration${where}${named && ` (${named}${more})`}`;
  return new TkadmError({ code: 'invalid-config', message, problems: firstProblems(sorted) });
}

/** Collects what is wrong with a config, so that all of it is told at once. Paths start with the document's name. */
export class Report {
  readonly errors: Problem[] = [];
  readonly warnings: Problem[] = [];
  readonly #source: ConfigSource | undefined;

  constructor(source: ConfigSource | undefined) {
    this.#source = source;
  }

  /** Whether further problems will only be counted, so that no time need go into their hints. */
  isFull(level: 'errors' | 'warnings'): boolean {
    return this[level].length > PROBLEMS_SHOWN;
  }

  /** A problem with its place in the file. Its subject is the path within the document. */
  problem(path: string, message: string, hint?: string): Problem {
    const location = locate({ source: this.#source }, path);
    const subject = hideSecrets(path.replace(/^\w+\./, ''));
    return { ...(location && { location }), subject, message, ...(hint && { hint: hideSecrets(hint) }) };
  }

  error(path: string, message: string, hint?: string): void {
    this.errors.push(this.problem(path, message, hint));
  }

  warn(path: string, message: string, hint?: string): void {
    this.warnings.push(this.problem(path, message, hint));
  }

  /** Throws if there was an error. Otherwise returns the warnings, after those from reading the file. */
  finish(): Problem[] {
    if (this.errors.length > 0) throw invalidConfig(this.errors, this.#source?.file);
    return [...(this.#source?.warnings ?? []), ...firstProblems(this.warnings)];
  }
}
