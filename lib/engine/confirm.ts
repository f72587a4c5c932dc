import type { Change } from '../base/effects/events.js';
import { TkadmError } from '../base/errors/error.js';

/** What a call is about to do. */
export interface Preview<Result = unknown> {
  /** A question for a person, to which "yes" means "go ahead". */
  readonly question: string;
  /** What a dry run found, with diffs. Absent if the question says it all, as for a reset. */
  readonly changes?: readonly Change[];
  /** What that dry run returned. */
  readonly result?: Result;
}

/** The option of every function that can ask before it changes anything. */
export interface ConfirmOptions<Shown extends Preview = Preview> {
  /** Return true to go ahead. Otherwise the call fails with `not-confirmed`. A dry run does not ask. */
  confirm?(preview: Shown): boolean | Promise<boolean>;
}

/**
 * Asks, if the caller wants to be asked, and fails unless the answer is yes.
 * @param done what has been done already, after an earlier "yes"
 */
export async function requireConsent<Shown extends Preview>(
  options: ConfirmOptions<Shown> & { readonly dryRun?: boolean },
  preview: Shown,
  done?: string,
): Promise<void> {
  if (options.dryRun || !options.confirm || (await options.confirm(preview))) return;
  const message = done
    ? `It was not confirmed. ${done}, and nothing else was changed`
    : 'It was not confirmed, so nothing was changed';
  throw new TkadmError({ code: 'not-confirmed', message, hint: 'To go ahead, return true from `confirm`.' });
}
