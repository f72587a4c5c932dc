import { fileURLToPath } from 'node:url';
import { TkadmError } from '../../base/errors/error.js';
import type { HostPort } from './port.js';

/** The words that start tkadm on a host, for a service: this very copy if the host has it, or else the one on its PATH. */
export async function ownCommand(host: HostPort): Promise<string[]> {
  const isThere = async (path: string): Promise<boolean> => (await host.inputs.stat(path))?.type === 'file';
  const { execPath } = process;
  if (await isThere(execPath)) {
    // This module is inside the single executable, in a part of the bundled CLI, or in the library.
    if (fileURLToPath(import.meta.url) === execPath) return [execPath];
    for (const relative of ['../bin/tkadm.js', '../../../bin/tkadm.js']) {
      const script = fileURLToPath(new URL(relative, import.meta.url));
      if (await isThere(script)) return [execPath, script];
    }
  }
  const installed = await host.findProgram('tkadm');
  if (installed) return [installed];
  throw new TkadmError({
    code: 'missing-program',
    message: 'A service is to run tkadm on this host, and there is none on its PATH',
    hint: 'Install it there, and run the same command again.',
  });
}

/** Words as systemd reads them back unchanged from `ExecStart`. */
export function unitCommandLine(words: readonly string[]): string {
  const quoted = (word: string): string => (/^[\w./=@+-]+$/.test(word) ? word : JSON.stringify(word));
  return words.map((word) => quoted(word).replace(/[%$]/g, '$&$&')).join(' ');
}
