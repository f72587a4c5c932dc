import { TkadmError } from '../../lib/index.js';

/** An error in how the command was typed. */
export function usageError(message: string, hint?: string): TkadmError {
  return new TkadmError({ code: 'invalid-usage', message, hint });
}

/** Loose on purpose: a token with a character missing is still a secret. */
export function mayBeSecret(word: string): boolean {
  return /[a-z0-9]{4}\.[a-z0-9]{12}|[a-f0-9]{24}|(?=[a-z]*\d)[a-z0-9]{16}/i.test(word);
}

/** A word from the command line, fit to be shown in an error. */
export function quoted(word: string): string {
  return mayBeSecret(word) ? '(not shown, as it may be a secret)' : JSON.stringify(word);
}
