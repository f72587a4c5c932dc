import { posix } from 'node:path';
import type { Duplex } from 'node:stream';
import type { Change } from '../../base/effects/events.js';
import type { Gate, Wait } from '../../base/effects/gate.js';
import type { Uninterrupted } from '../../base/effects/interruption.js';
import { redact } from '../../base/effects/redact.js';
import { codeOf, TkadmError } from '../../base/errors/error.js';
import { createRuntimeClient } from '../cri/client.js';
import type { ContainerRuntime } from '../cri/runtime.js';
import { createHttpClient, type HttpClient } from '../net/http.js';
import { createFileReader, createFiles, type FileReader, type Files } from './files.js';
import type { Command, CommandResult, Host, HostFacts, SocketAddress } from './host.js';
import { createMounts, type Mounts } from './mounts.js';
import { refusedUnderRoot, underRoot } from './rooted.js';
import { createServices, type Services } from './services.js';

/** The machine, as a phase sees it. Writes happen only on a difference, are reported, and honour a dry run. */
export interface HostPort extends Files {
  facts(): Promise<HostFacts>;
  /** Files that the user points at, such as patches. Under a `root` they are looked for there first, then outside. */
  readonly inputs: FileReader;
  /** @internal For tkadm's notes on a run in progress. Writes are not reported, and a dry run keeps them in memory. */
  readonly notes: Files;
  /** Where a file that phases know as `path` really is. The two differ under a `root`. */
  locate(path: string): string;
  /** Runs a program that changes nothing. A dry run does so too. */
  query(command: Command): Promise<CommandResult>;
  /** Runs a program for its effect, and fails if it does. A dry run only reports it. */
  perform(command: Command): Promise<void>;
  /** @internal Copies a program to a new path. The host does it itself, so nothing crosses the network. */
  copyProgram(paths: { readonly from: string; readonly to: string }): Promise<void>;
  /** The path of a program in these folders, or else on the host's PATH. */
  findProgram(name: string, folders?: readonly string[]): Promise<string | undefined>;
  readonly services: Services;
  /** @internal */
  readonly mounts: Mounts;
  /** The container runtime at a CRI socket. It connects on first use. */
  runtime(criSocket: string): ContainerRuntime;
  /** @internal Whether this run has the rights it needs: it is root, or it is a dry run or under a `root`. */
  hasPrivileges(): Promise<boolean>;
  /** What a symbolic link holds. */
  readLink(path: string): Promise<string | undefined>;
  /** HTTP from this host, through its proxy settings. */
  readonly http: HttpClient;
  connect(address: SocketAddress, signal?: AbortSignal): Promise<Duplex>;
  isPortFree(port: number, address?: string): Promise<boolean>;
  /** @internal Whether a loopback port is free. If it is, no other run can reserve it until this one ends. */
  reservePort(port: number): Promise<boolean>;
  resolveName(name: string): Promise<string[]>;
  /** Polls until something is so. A dry run only reports that it would. */
  waitFor(wait: Wait): Promise<void>;
  /** @internal */
  readonly uninterrupted: Uninterrupted;
}

export interface HostPortOptions {
  readonly host: Host;
  /** An absolute path. */
  readonly root?: string;
  readonly gate: Gate;
  /** Takes what must be closed when the run ends. */
  readonly onClose: (close: () => void) => void;
}

/** Through a draft, so that the program is whole or absent after a kill or a power cut. */
const COPY_PROGRAM = 'install -m 755 "$1" "$2.draft"; sync "$2.draft"; mv "$2.draft" "$2"';

export function createHostPort({ host: machine, root, gate, onClose }: HostPortOptions): HostPort {
  const host = root === undefined ? machine : underRoot(machine, root);
  const files = createFiles(host, gate);
  const outside = createFileReader(machine);
  let knownFacts: Promise<HostFacts> | undefined;
  const facts = (): Promise<HostFacts> => {
    knownFacts ??= host.facts();
    return knownFacts;
  };
  const query = (command: Command): Promise<CommandResult> => host.exec({ signal: gate.signal, ...command });
  const refuseUnderRoot = (command: Command): void => {
    if (root !== undefined) throw refusedUnderRoot(`run ${command.command}`, root);
  };

  /** @param change what to report, in place of the command */
  async function perform(command: Command, change?: Pick<Change, 'action' | 'target'>): Promise<void> {
    refuseUnderRoot(command);
    const target = redact([command.command, ...(command.args ?? [])].join(' '));
    await gate.change({ port: 'host', action: 'run', target, ...change }, async () => {
      const { code, stderr } = await query(command);
      if (code === 0) return;
      const message = `\`${target}\` failed with exit code ${code}: ${redact(stderr.trim())}`;
      throw new TkadmError({ code: 'command-failed', message, hint: 'Mend that, and run the same command again.' });
    });
  }

  const connect = (address: SocketAddress, signal = gate.signal): Promise<Duplex> => host.connect(address, signal);
  const http = createHttpClient({ connect, env: async () => (await facts()).env, signal: gate.signal, onClose });
  const runtimes = new Map<string, ContainerRuntime>();

  return {
    ...files,
    facts,
    inputs: root === undefined ? files : firstOf(files, outside),
    notes: createFiles(host, { ...gate, change: async (_change, write) => void (gate.dryRun || (await write())) }),
    locate: (path) => (root === undefined ? path : posix.join(root, posix.resolve('/', path))),
    query,
    perform: (command) => perform(command),
    copyProgram: ({ from, to }) =>
      perform({ command: 'sh', args: ['-ec', COPY_PROGRAM, 'sh', from, to] }, { action: 'create', target: to }),
    async findProgram(name, folders): Promise<string | undefined> {
      const searched = folders ?? ((await facts()).env.PATH ?? '').split(':').filter(Boolean);
      const paths = searched.map((folder) => posix.join(folder, name));
      // All at once, since each look at another machine takes a round trip.
      const found = await Promise.all(paths.map((path) => isProgram(machine, path)));
      return paths[found.indexOf(true)];
    },
    services: createServices({
      async query(command) {
        refuseUnderRoot(command);
        return query(command);
      },
      perform,
      warn: gate.report.warn,
    }),
    mounts: root === undefined ? createMounts({ files, gate, perform }) : noMounts(root),
    runtime(criSocket): ContainerRuntime {
      if (root !== undefined) throw refusedUnderRoot('use the container runtime', root);
      const runtime = runtimes.get(criSocket) ?? createRuntimeClient({ criSocket, connect, gate, onClose });
      runtimes.set(criSocket, runtime);
      return runtime;
    },
    hasPrivileges: async () => gate.dryRun || root !== undefined || (await facts()).isRoot,
    readLink: (path) => host.readLink(path),
    http,
    connect,
    isPortFree: (port, address) => host.isPortFree(port, address),
    async reservePort(port): Promise<boolean> {
      const release = await machine.lock(`port:${port}`);
      if (release) onClose(release);
      return release !== undefined && machine.isPortFree(port, '127.0.0.1');
    },
    resolveName: (name) => host.resolveName(name),
    waitFor: gate.waitFor,
    uninterrupted: gate.uninterrupted,
  };
}

/** A folder that may not be searched holds no program. A lost connection tells nothing of that. */
async function isProgram(host: Host, path: string): Promise<boolean> {
  const stat = await host.stat(path).catch((error: unknown) => {
    if (codeOf(error) === 'host-unreachable') throw error;
  });
  return stat?.type === 'file' && (stat.mode & 0o111) !== 0;
}

function noMounts(root: string): Mounts {
  const refuse = (folder: string): Promise<never> => Promise.reject(refusedUnderRoot(`clear ${folder}`, root));
  return { unmountBeneath: refuse, emptyAround: refuse };
}

function firstOf(first: FileReader, second: FileReader): FileReader {
  return {
    readFile: async (path) => (await first.readFile(path)) ?? second.readFile(path),
    readText: async (path) => (await first.readText(path)) ?? second.readText(path),
    stat: async (path) => (await first.stat(path)) ?? second.stat(path),
    list: async (path) => (await first.list(path)) ?? second.list(path),
    realPath: async (path) => (await first.realPath(path)) ?? second.realPath(path),
  };
}
