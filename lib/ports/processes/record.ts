// What a control plane of processes keeps in its state directory. Paths are within that directory.

import { randomInt } from 'node:crypto';
import { posix } from 'node:path';
import { TkadmError } from '../../base/errors/error.js';
import { shellQuote } from '../../base/shell.js';
import { isRecord } from '../../base/yaml/value.js';
import type { HealthEndpoint } from '../../model/components/component.js';
import type { HostPort } from '../host/port.js';

export const PLANE_FILE = '/control-plane.json';
export const PROCESSES_DIRECTORY = '/processes';
const FORMAT_VERSION = 1;

/** Below the ports that Linux gives to outgoing connections, and below those of NodePort Services. */
const PORT_RANGE = [20_000, 30_000] as const;

/** It marks a folder as a control plane's. Its format version also covers the `.pid` files. */
export interface PlaneRecord {
  readonly ports: Readonly<Record<string, number>>;
  /** The folders that the config chose for keys and data. */
  readonly folders: readonly string[];
}

/** How a process was last started. */
export interface ProcessRecord {
  /** Of its command line, its environment and its version. */
  readonly digest: string;
  readonly health?: HealthEndpoint;
}

export function processFile(name: string, kind: 'json' | 'pid' | 'log' | 'previous.log'): string {
  return `${PROCESSES_DIRECTORY}/${name}.${kind}`;
}

/** For hints. A bare `tkadm reset` would act on the machine itself. */
export function resetCommand(stateDirectory: string): string {
  return `tkadm reset --executor process --state-dir ${shellQuote(posix.resolve(stateDirectory))}`;
}

export function readPlane(host: HostPort): Promise<PlaneRecord | undefined> {
  return readRecord(host, PLANE_FILE, ({ ports, folders }) => isRecord(ports) && Array.isArray(folders));
}

export function readProcess(host: HostPort, name: string): Promise<ProcessRecord | undefined> {
  return readRecord(host, processFile(name, 'json'), ({ digest }) => typeof digest === 'string');
}

export async function writeRecord(host: HostPort, path: string, record: PlaneRecord | ProcessRecord): Promise<void> {
  const content = `${JSON.stringify({ formatVersion: FORMAT_VERSION, ...record }, undefined, 2)}\n`;
  await host.ensureFile({ path, content, mode: 0o600, directoryMode: 0o700 });
}

/** The names of the processes that were ever started here. */
export async function recordedNames(host: HostPort): Promise<string[]> {
  return ((await host.list(PROCESSES_DIRECTORY)) ?? []).flatMap((file) => /^(.+)\.pid$/.exec(file)?.[1] ?? []);
}

/** Gives each name a free port unless it has one already, and records it. */
export async function claim<Name extends string>(
  host: HostPort,
  names: readonly Name[],
): Promise<Record<Name, number>> {
  const plane = await choosePorts(host, names);
  await writeRecord(host, PLANE_FILE, plane);
  return plane.ports;
}

/** The record as it will be with a port for each name, and with these folders. It writes nothing. */
export async function choosePorts<Name extends string>(
  host: HostPort,
  names: readonly Name[],
  folders: readonly string[] = [],
): Promise<PlaneRecord & { readonly ports: Record<Name, number> }> {
  const earlier = await readPlane(host);
  const ports: Record<string, number> = { ...earlier?.ports };
  for (const name of names) {
    while (!Object.hasOwn(ports, name)) {
      const port = randomInt(...PORT_RANGE);
      if (!Object.values(ports).includes(port) && (await host.reservePort(port))) ports[name] = port;
    }
  }
  return { ports, folders: [...new Set([...(earlier?.folders ?? []), ...folders])] };
}

async function readRecord<T>(
  host: HostPort,
  path: string,
  isWhole: (fields: Readonly<Record<string, unknown>>) => boolean,
): Promise<T | undefined> {
  const text = await host.readText(path);
  if (text === undefined) return undefined;
  const { formatVersion, ...fields } = fieldsOf(text);
  if (formatVersion === FORMAT_VERSION && isWhole(fields)) return fields as T;
  if (typeof formatVersion === 'number' && formatVersion > FORMAT_VERSION) {
    const message = `${host.locate(path)} is in format ${formatVersion}, which is newer than this tkadm`;
    throw new TkadmError({ code: 'newer-format', message, hint: 'Use the tkadm that started this control plane.' });
  }
  const hint = `Delete that file, and run \`${resetCommand(host.locate('/'))}\`.`;
  throw new TkadmError({ code: 'invalid-state', message: `${host.locate(path)} is damaged`, hint });
}

function fieldsOf(text: string): Readonly<Record<string, unknown>> {
  try {
    const value: unknown = JSON.parse(text);
    return isRecord(value) ? value : {};
  } catch {
    return {};
  }
}

/** Refuses a host or a folder that cannot hold a control plane of processes. */
export async function requireStateDirectory(host: HostPort): Promise<void> {
  const { platform } = await host.facts();
  if (platform !== 'linux') {
    const message = `The process executor needs Linux, and this host runs ${platform}`;
    throw new TkadmError({ code: 'unsupported-platform', message, hint: 'Run it in a Linux container or machine.' });
  }
  if ((await host.inputs.realPath(host.locate('/'))) !== '/') return;
  const hint = 'Give it a folder of its own.';
  throw new TkadmError({ code: 'invalid-usage', message: "The state directory cannot be the host's /", hint });
}
