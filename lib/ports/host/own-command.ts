import { fileURLToPath } from 'node:url';
import type { Reporter } from '../../base/effects/events.js';
import { TkadmError } from '../../base/errors/error.js';
import { ownFiles } from './own-files.js';
import type { HostPort } from './port.js';

/** Where tkadm copies itself to. It is on no PATH, so it neither replaces nor hides a tkadm that the user installed. */
export const OWN_COPY = '/opt/tkadm/tkadm';

/**
 * The words that start tkadm on a host, for a service: this very program if the host has it, or else the copy that
 * tkadm has made, or else the one on its PATH. One in a temporary folder is the last choice.
 */
export async function ownCommand(host: HostPort): Promise<string[]> {
  const commands = await tkadmCommands(host);
  const command = commands.find(isLasting) ?? commands[0];
  if (command) return command;
  throw new TkadmError({
    code: 'missing-program',
    message: 'A service is to run tkadm on this host, and there is none on its PATH',
    hint: 'Install it there, and run the same command again.',
  });
}

/** {@link ownCommand}, with a warning if that will not last. */
export async function serviceCommand(
  { host, report }: { readonly host: HostPort; readonly report: Reporter },
  service: string,
  remedy: string,
): Promise<string[]> {
  const command = await ownCommand(host);
  const passing = command.find((word) => !isLasting([word]));
  const hint = `Install tkadm for good, and run \`${remedy}\`.`;
  if (passing) report.warn(`${service} is started from ${passing}, which may not last`, { hint });
  return command;
}

/** Every way to start a tkadm on a host, in the order of choice. */
export async function tkadmCommands(host: HostPort): Promise<string[][]> {
  const [same, copy, installed] = await Promise.all([
    thisProgramOn(host),
    host.inputs.stat(OWN_COPY),
    host.findProgram('tkadm'),
  ]);
  return [...(same ? [same] : []), ...(copy ? [[OWN_COPY]] : []), ...(installed ? [[installed]] : [])];
}

/** False for a command that a reboot or a cleaned cache would break. */
export function isLasting(command: readonly string[]): boolean {
  return !command.some((word) => /^\/((var\/)?tmp|run|dev\/shm)\/|\/_npx\//.test(word));
}

/** The CLI on the machine that runs this code. A program that has bundled the library has none. */
export async function thisProgram(): Promise<{ executable: string; script?: string } | undefined> {
  const executable = process.execPath;
  // This module is inside the single executable, in a part of the bundled CLI, or in the library.
  if (fileURLToPath(import.meta.url) === executable) return { executable };
  for (const relative of ['../bin/tkadm.js', '../../../bin/tkadm.js']) {
    const script = fileURLToPath(new URL(relative, import.meta.url));
    if ((await ownFiles.stat(script))?.type === 'file') return { executable, script };
  }
  return undefined;
}

/** Another machine may have other files at the same paths, such as an older tkadm or an older Node.js. */
async function thisProgramOn({ inputs }: HostPort): Promise<string[] | undefined> {
  const { executable, script } = (await thisProgram()) ?? {};
  if (!executable) return undefined;
  const [here, there] = await Promise.all([ownFiles.stat(executable), inputs.stat(executable)]);
  if (!here || here.size !== there?.size || Math.abs((here.modifiedAt ?? 0) - (there.modifiedAt ?? 0)) > 1)
    return undefined;
  if (!script) return [executable];
  // The bundle's first file names the others by their digests, so it stands for them all.
  return (await inputs.readText(script)) === (await ownFiles.readText(script)) ? [executable, script] : undefined;
}

/** Words as systemd reads them back unchanged from `ExecStart`. */
export function unitCommandLine(words: readonly string[]): string {
  const quoted = (word: string): string => (/^[\w./=@+-]+$/.test(word) ? word : JSON.stringify(word));
  return words.map((word) => quoted(word).replace(/[%$]/g, '$&$&')).join(' ');
}

/** The reverse of {@link unitCommandLine}. */
export function wordsOfUnitCommand(line: string): string[] {
  const words = line.replace(/([%$])\1/g, '$1').match(/"(?:\\.|[^"\\])*"|\S+/g) ?? [];
  return words.map((word) => (word.startsWith('"') ? JSON.parse(word) : word));
}
