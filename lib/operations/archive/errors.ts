import { TkadmError } from '../../base/errors/error.js';

/** The error for an archive that is not as tkadm wrote it. `problem` goes on from the file's name. */
export function invalidArchive(file: string, problem: string, cause?: unknown): TkadmError {
  const hint = 'Copy it again from where it is kept, or use another backup.';
  return new TkadmError({ code: 'invalid-archive', message: `${file} ${problem}`, hint, cause });
}

export function newerArchive(file: string, found: number, known: number): TkadmError {
  const message = `${file} has format ${found}, and this tkadm reads up to ${known}`;
  return new TkadmError({ code: 'newer-format', message, hint: 'Use the tkadm that wrote it, or a later one.' });
}
