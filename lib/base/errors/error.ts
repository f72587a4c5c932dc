import type { ERROR_MEANINGS } from './codes.js';

/**
 * The error codes, as keys. To compare with a code that your own phase throws, add it:
 * `declare module 'tkadm' { interface ErrorCodes { 'my-code': true } }`.
 */
export interface ErrorCodes extends Record<keyof typeof ERROR_MEANINGS, true> {}

/**
 * A stable word for a kind of failure, such as `invalid-config` or `preflight-failed`.
 * A later release may add codes, so handle the ones you do not know.
 */
export type ErrorCode = keyof ErrorCodes;

/** One of several things that are wrong at once, such as a field of a config file or a preflight check. */
export interface Problem {
  readonly message: string;
  /** What it is about: a field's path or a check's name. */
  readonly subject?: string;
  /** `file:line:column`, when it was found in a file. */
  readonly location?: string;
  /** The next step. */
  readonly hint?: string;
}

/** What a {@link TkadmError} is made from. */
export interface TkadmErrorOptions {
  /** One of tkadm's, or a word of your own. */
  readonly code: ErrorCode | (string & {});
  readonly message: string;
  readonly hint?: string;
  readonly cause?: unknown;
  readonly problems?: readonly Problem[];
  readonly evidence?: readonly string[];
  readonly phase?: string;
  readonly host?: string;
}

/** The one error type that tkadm throws. Its texts never hold keys or tokens. */
export class TkadmError extends Error {
  override readonly name: string = 'TkadmError';
  readonly code: ErrorCode;
  /** The next step to take. */
  readonly hint: string | undefined;
  /** Each thing that is wrong, when there are several. */
  readonly problems: readonly Problem[];
  /** Log lines that show the cause. */
  readonly evidence: readonly string[];
  /** The path of the phase that failed. The runner fills it in. */
  phase: string | undefined;
  /** The name of the host that it happened on, unless that is this machine. The runner fills it in. */
  host: string | undefined;

  constructor(options: TkadmErrorOptions) {
    super(options.message, options.cause === undefined ? undefined : { cause: options.cause });
    this.code = options.code as ErrorCode;
    this.hint = options.hint;
    this.problems = options.problems ?? [];
    this.evidence = options.evidence ?? [];
    this.phase = options.phase;
    this.host = options.host;
  }

  /** The error as plain data, with its cause as text. */
  toJSON(): TkadmErrorOptions {
    const { code, message, hint, phase, host, problems, evidence } = this;
    const cause = this.cause === undefined ? undefined : messageOf(this.cause);
    return { code, message, hint, phase, ...(host && { host }), cause, problems, evidence };
  }
}

/** The text of anything that was thrown. */
export function messageOf(error: unknown): string {
  if (error instanceof AggregateError && error.message === '') return error.errors.map(messageOf).join('; ');
  return error instanceof Error ? error.message : String(error);
}

/** The `code` of anything that was thrown: a system error's, such as `ENOENT`, or a {@link TkadmError}'s. */
export function codeOf(error: unknown): string | undefined {
  return error instanceof Error && 'code' in error && typeof error.code === 'string' ? error.code : undefined;
}

/** A problem on one line: where, what about, and what is wrong. */
export function describeProblem(problem: Problem): string {
  return [problem.location, problem.subject, problem.message].filter(Boolean).join(': ');
}
