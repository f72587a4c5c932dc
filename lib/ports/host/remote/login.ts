// The command line that starts the agent on another machine.

import { TkadmError } from '../../../base/errors/error.js';

/** A way to reach a machine. */
export interface Login {
  /** A program and its arguments. It runs one more argument there, as a shell script. */
  readonly command: readonly string[];
  readonly isSsh: boolean;
  /** What messages call the machine. */
  readonly label: string;
  readonly name: string | undefined;
}

/** How far the start has come. The script reports each on its standard error, so that a failure has a known cause. */
export type Stage = 'no-sudo' | 'sudo' | 'no-python' | 'python';
export const STAGE_LINE = /tkadm-stage:([a-z-]+)\r?\n/g;

/** ssh takes the first value of each setting, so neither the caller's arguments nor ssh_config can change these. */
const REQUIRED_SETTINGS = ['BatchMode=yes', 'RemoteCommand=none'];
/**
 * A master connection that exists is used. As a master itself, this one would take other people's sessions with it
 * when it closes. A forwarded port may be taken, and a quieter log would hide why a login failed.
 */
const USUAL_SETTINGS = ['ControlMaster=no', 'ClearAllForwardings=yes', 'PermitLocalCommand=no', 'LogLevel=ERROR'];
/** Switches, and then a flag whose value is the next word. */
const NEEDS_VALUE = /^-[46AaCfGgKkMNnqsTtVvXxYy]*[BbcDEeFIiJLlmOoPpQRSWw]$/;

export function sshLogin(destination: string, extra: readonly string[], name?: string): Login {
  const refuse = (message: string, hint: string): never => {
    throw new TkadmError({ code: 'invalid-usage', message, hint, host: name });
  };
  if (/:.*@/.test(destination.replace('ssh://', ''))) {
    refuse('An SSH destination cannot hold a password', 'Leave it out, and log in with a key.');
  }
  const host = hostOf(destination);
  if (!host || destination.startsWith('-') || host.startsWith('-') || /[\s\p{Cc}]/u.test(destination)) {
    const hint =
      "Write it as 'ops@cp1' or 'ssh://ops@cp1:2222'. Other settings go in your ssh_config, or in a program's `sshArguments`.";
    refuse(`${JSON.stringify(destination)} is not an SSH destination`, hint);
  }
  const stray = strayWord(extra);
  if (stray !== undefined) {
    const hint = "Give each flag and its value as two strings, as in ['-i', 'key.pem'].";
    refuse(`In \`sshArguments\`, ${JSON.stringify(stray)} is not a flag with its value`, hint);
  }
  const settings = (list: readonly string[]): string[] => list.flatMap((setting) => ['-o', setting]);
  return {
    command: ['ssh', ...settings(REQUIRED_SETTINGS), ...extra, ...settings(USUAL_SETTINGS), '-T', '--', destination],
    isSsh: true,
    label: destination,
    name: name ?? host,
  };
}

/** ssh would take a word that is no flag for the destination, and connect to another machine. */
function strayWord(words: readonly string[]): string | undefined {
  for (let index = 0; index < words.length; index++) {
    const word = words[index] ?? '';
    if (!/^-\w/.test(word) || (NEEDS_VALUE.test(word) && ++index === words.length)) return word;
  }
  return undefined;
}

/** Nothing for `cp1:2222`, which ssh would look up as a name. */
function hostOf(destination: string): string | undefined {
  const address = /^ssh:\/\/(?:[^/]+@)?(?:\[([^\]]+)\]|([^:/@]+))(?::\d+)?\/?$/.exec(destination);
  if (address) return address[1] ?? address[2];
  return /^(?:[^/]+@)?([^:/@]+|[^:/@]*:[^/@]*:[^/@]*)$/.exec(destination)?.[1];
}

export function shellLogin(command: readonly string[], name?: string): Login {
  return { command, isSsh: false, label: name ?? `the machine behind ${command[0]}`, name };
}

/**
 * The script that runs the first `loaderSize` bytes of its input as Python. The login's shell may be fish or csh, so
 * it gets one line that only starts `sh`, with no backslash, `!` or single quote inside the quotes.
 */
export function startScript({ isSsh }: Login, loaderSize: number): string {
  const reached = (stage: Stage): string => `echo tkadm-stage:${stage} >&2`;
  const find = (program: string): string => `PATH=$PATH:/usr/local/bin:/usr/bin:/bin:/opt/bin command -v ${program}`;
  const python = [
    // RHEL 8 may have only the Python of its own tools.
    `python=$(${find('python3')} || command -v /usr/libexec/platform-python) || { ${reached('no-python')}; exit 127; }`,
    reached('python'),
    `exec "$python" -I -S -c "import sys; exec(sys.stdin.buffer.read(${loaderSize}))"`,
  ].join('; ');
  if (!isSsh) return `exec sh -c '${python}'`;
  const asRoot = [
    '[ "$(id -u)" = 0 ] && exec sh -c "$0"',
    `sudo=$(${find('sudo')}) || { ${reached('no-sudo')}; exit 127; }`,
    reached('sudo'),
    // Its refusals are told apart by their English wording.
    'export LC_ALL=C',
    'exec "$sudo" -n sh -c "$0"',
  ].join('; ');
  return `exec sh -c '${asRoot}' '${python}'`;
}
