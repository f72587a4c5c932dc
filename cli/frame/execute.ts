import { constants } from 'node:os';
import { messageOf } from '../../lib/base/errors/error.js';
import type { ErrorCode, Host } from '../../lib/index.js';
import { TkadmError } from '../../lib/index.js';
import { createTerminal, type OwnedTerminal } from '../terminal/terminal.js';
import type { Command } from './command.js';
import { helpFor } from './help.js';
import { flagsOf, type Located, locate } from './locate.js';
import { OWN_VERSION_LINE } from './own-version.js';
import { checkArguments, type Parsed, parse } from './parse.js';
import { secretsIn, secretsOnceParsed } from './secrets.js';
import { usageError } from './usage.js';

const EXIT_CODES: Readonly<Partial<Record<ErrorCode, number>>> = {
  'preflight-failed': 2,
  'invalid-config': 3,
  'invalid-inventory': 3,
  'invalid-patch': 3,
  'invalid-plan': 3,
  'invalid-token': 3,
  'invalid-usage': 3,
  'unknown-phase': 3,
};

/** `timeout` and `npm` pass on a signal that their whole process group gets too. Within these milliseconds it counts once. */
const ECHO = 100;

/** Runs one command line, and returns its exit code. */
export async function execute(root: Command, argv: readonly string[]): Promise<number> {
  const terminal = createTerminal({ isJson: asksForJson(argv), secrets: secretsIn(argv) });
  let name = root.name;
  try {
    const located = await locate(root, argv);
    name = located.path.join(' ');
    await perform(located, argv, terminal);
    await terminal.close();
    return 0;
  } catch (thrown) {
    const error = explained(thrown, name);
    terminal.fail(error);
    return EXIT_CODES[error.code] ?? 1;
  }
}

async function perform(located: Located, argv: readonly string[], terminal: OwnedTerminal): Promise<void> {
  const { command, path } = located;
  const { flags, args } = parse(located);
  if (flags.help) return terminal.print(await helpFor(located));
  checkArguments(located, args);
  if (path.length === 1 && flags.version) return terminal.print(OWN_VERSION_LINE);
  if (!command.run) {
    if (path.length === 1 || !command.children?.length) return terminal.print(await helpFor(located));
    throw usageError(`${path.join(' ')} needs a command: ${command.children.map(({ name }) => name).join(', ')}`);
  }
  for (const [name, { deprecated }] of Object.entries(flagsOf(command))) {
    if (deprecated && name in flags) terminal.warn({ message: `--${name} is deprecated`, hint: deprecated });
  }
  const signal = abortOnSignals();
  const dryRun = flags['dry-run'] === true;
  const isLogging = await startLogging(flags);
  const secrets = secretsOnceParsed(argv, { flags, args });
  terminal.begin({
    showsProgress: command.showsProgress ?? false,
    isLogging,
    dryRun,
    signal,
    secrets,
    flags: Object.keys(flagsOf(command)),
  });
  const host = flags.rootfs === undefined ? undefined : await hostAt(flags.rootfs);
  const session = { host, signal, onEvent: terminal.onEvent, dryRun };
  await command.run({ flags, args, terminal, session });
}

/** Looks at the bare words, since an error in any other flag must come out as JSON too. */
function asksForJson(argv: readonly string[]): boolean {
  const formats = argv.map((word, index) =>
    word === '-o' || word === '--output' ? argv[index + 1] : /^(?:--output=|-o=?)(.+)/.exec(word)?.[1],
  );
  return formats.findLast(Boolean) === 'json';
}

function abortOnSignals(): AbortSignal {
  const stop = new AbortController();
  let first: { readonly name: string; readonly at: number } | undefined;
  for (const name of ['SIGINT', 'SIGTERM'] as const) {
    process.on(name, () => {
      const now = performance.now();
      if (first && (first.name !== name || now - first.at > ECHO)) process.exit(128 + constants.signals[name]);
      first ??= { name, at: now };
      stop.abort(new Error(`received ${name}`));
    });
  }
  return stop.signal;
}

async function startLogging({ v: level = 0, vmodule = [] }: Parsed['flags']): Promise<boolean> {
  const parts = vmodule.filter(({ value }) => Number(value) > 0).map(({ name }) => `tkadm:${name}`);
  const { DEBUG = '' } = process.env;
  if (level < 1 && parts.length === 0) return /tkadm|^\*/.test(DEBUG);
  const hidesRequests = level > 0 && level < 5 && parts.length === 0 && !DEBUG.includes('tkadm');
  const namespaces = [DEBUG, ...parts, level > 0 && 'tkadm:*', hidesRequests && '-tkadm:http'];
  (await import('debug')).default.enable(namespaces.filter(Boolean).join(','));
  return true;
}

async function hostAt(rootfs: string): Promise<Host> {
  const { createChrootHost } = await import('./on-demand.js');
  return createChrootHost({ directory: rootfs });
}

function explained(thrown: unknown, command: string): TkadmError {
  if (!(thrown instanceof TkadmError))
    return new TkadmError({ code: 'unexpected', message: messageOf(thrown), cause: thrown });
  if (thrown.code !== 'invalid-usage' || thrown.hint) return thrown;
  return usageError(thrown.message, `See \`${command} --help\`.`);
}
