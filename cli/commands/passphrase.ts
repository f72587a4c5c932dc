import { TkadmError } from '../../lib/index.js';
import type { VerifyBackupOptions } from '../../phases/index.js';
import type { Invocation } from '../frame/command.js';
import { text } from '../frame/flags.js';
import { readNamedFile } from '../frame/host.js';
import { usageError } from '../frame/usage.js';

const VARIABLE = 'TKADM_BACKUP_PASSPHRASE';

/** No flag takes the passphrase itself, since every user of a host can read command lines. */
export const passphraseFlags = {
  'passphrase-file': text('A text file whose first line is the passphrase', { default: `$${VARIABLE}` }),
};

type Asking = Invocation<typeof passphraseFlags>;

/** The bytes of the file or the text in the environment, if either is given. */
export async function givenPassphrase({ flags, session }: Asking): Promise<Uint8Array | string | undefined> {
  const path = flags['passphrase-file'];
  if (path === undefined) return process.env[VARIABLE];
  const content = await readNamedFile(path, session);
  // The value is not repeated, as it may be the passphrase itself.
  if (content === undefined) throw usageError('--passphrase-file names no file that exists');
  return content;
}

/** For reading an archive: the given passphrase, or a question that is put only if it is encrypted. */
export async function passphraseToOpen(invocation: Asking): Promise<VerifyBackupOptions['passphrase']> {
  return (await givenPassphrase(invocation)) ?? (() => invocation.terminal.askSecret('Passphrase'));
}

/** Asks twice, since a slip would lock the backup for good. */
export async function askNewPassphrase({ terminal }: Asking): Promise<string> {
  const first = await terminal.askSecret('New passphrase');
  if (first !== undefined && first === (await terminal.askSecret('The same again'))) return first;
  throw new TkadmError({
    code: 'passphrase-needed',
    message: first === undefined ? '--encrypt needs a passphrase, and none was given' : 'The two passphrases differ',
    hint: `Type the same one twice on a terminal, or give it with --passphrase-file or in ${VARIABLE}.`,
  });
}
