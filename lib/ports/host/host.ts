import type { Duplex } from 'node:stream';

/** What a machine says about itself. */
export interface HostFacts {
  /** As Node names it: `linux`, `darwin`, `win32`. */
  readonly platform: string;
  readonly hostname: string;
  /** As `uname -r` prints it. */
  readonly kernel: string;
  readonly isRoot: boolean;
  readonly cpus: number;
  /** In bytes. */
  readonly memory: number;
  readonly env: Readonly<Record<string, string | undefined>>;
  /** Each network interface's addresses, primary first, with their prefix lengths: `10.0.0.5/24`. */
  readonly interfaces: Readonly<Record<string, readonly string[]>>;
}

/** What is at a path. */
export interface FileStat {
  readonly type: 'file' | 'directory' | 'socket' | 'other';
  /** The permission bits. */
  readonly mode: number;
  readonly size: number;
  /** In milliseconds since 1970, if the host can tell. */
  readonly modifiedAt?: number;
}

/** How a file is written from a stream. */
export interface StreamOptions {
  readonly mode: number;
  /** Fails with the code `EEXIST` rather than replace a file. */
  readonly exclusive?: boolean;
}

/** A program and its arguments. No shell reads them. */
export interface Command {
  readonly command: string;
  readonly args?: readonly string[];
  readonly input?: string | Uint8Array;
  readonly signal?: AbortSignal;
}

/** How a program ended, and what it wrote. */
export interface CommandResult {
  /** 127 when there is no such program. */
  readonly code: number;
  readonly stdout: string;
  readonly stderr: string;
}

/** A TCP port or a unix socket. */
export type SocketAddress = { readonly host: string; readonly port: number } | { readonly path: string };

/**
 * A machine, as the few plain operations that tkadm needs of it. Make your own with {@link createHost}.
 * What is not there is `undefined`; what cannot be read is an error.
 */
export interface Host {
  /** What events and errors call it. This machine has none. */
  readonly name?: string;
  facts(): Promise<HostFacts>;
  readFile(path: string): Promise<Uint8Array | undefined>;
  /** A file of any size, in pieces. Here a missing file is an error too. */
  readStream(path: string): AsyncIterable<Uint8Array>;
  /** Follows links. */
  stat(path: string): Promise<FileStat | undefined>;
  /** The names in a folder. */
  list(path: string): Promise<string[] | undefined>;
  /** The path with every link in it resolved. */
  realPath(path: string): Promise<string | undefined>;
  /** What a symbolic link holds. Nothing for any other file. */
  readLink(path: string): Promise<string | undefined>;
  /** Replaces a file in one step, with this mode from its first byte. Its folder exists. */
  writeFile(path: string, content: Uint8Array, mode: number): Promise<void>;
  /** As `writeFile`, for content of any size. If the content fails, the path stays as it was. */
  writeStream(path: string, content: AsyncIterable<Uint8Array>, options: StreamOptions): Promise<void>;
  /** Makes a folder with this mode, and its missing parents with 0755. */
  makeDirectory(path: string, mode: number): Promise<void>;
  /** Removes a file, a link, or a folder with all it holds, without following links. */
  remove(path: string): Promise<void>;
  rename(from: string, to: string): Promise<void>;
  exec(command: Command): Promise<CommandResult>;
  /** Opens a connection from this machine. */
  connect(address: SocketAddress, signal?: AbortSignal): Promise<Duplex>;
  /** Whether a server could listen there. Without an address, on all of them. */
  isPortFree(port: number, address?: string): Promise<boolean>;
  /** The addresses that a name has on this machine. */
  resolveName(name: string): Promise<string[]>;
  /** Takes a lock that dies with this process. Returns what releases it, or nothing if it is taken. */
  lock(name: string): Promise<(() => Promise<void>) | undefined>;
}

/**
 * Where a file is written before it gets its name. The kubelet ignores names that start with a dot, and a fixed name
 * lets the next run clear what a kill left.
 */
export function draftOf(path: string): string {
  return path.replace(/[^/\\]+$/, '.$&.tkadm-new');
}

/** The name that a draft was to get. Nothing for any other file. */
export function nameOfDraft(name: string): string | undefined {
  return /^\.(.+)\.tkadm-new$/.exec(name)?.[1];
}
