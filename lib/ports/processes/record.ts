// What a control plane of processes keeps in its state directory. Paths are within that directory.

import { randomInt } from 'node:crypto';
import { posix } from 'node:path';
import * as z from 'zod/mini';
import { TkadmError } from '../../base/errors/error.js';
import { shellQuote } from '../../base/shell.js';
import { isRecord } from '../../base/yaml/value.js';
import type { HealthEndpoint } from '../../model/components/component.js';
import type { HostPort } from '../host/port.js';
import { type RecordFormat, readRecord, writeRecord } from '../host/records.js';

export const PLANE_FILE = '/control-plane.json';
export const PROCESSES_DIRECTORY = '/processes';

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

function formatOf<Content>(host: HostPort, path: string, schema: z.ZodMiniType<Content>): RecordFormat<Content> {
  const hint = `Delete that file, and run \`${resetCommand(host.locate('/'))}\`.`;
  return { path, formatVersion: 1, schema: () => schema, hint };
}

function planeFormat(host: HostPort): RecordFormat<PlaneRecord> {
  return formatOf(
    host,
    PLANE_FILE,
    z.object({ ports: z.record(z.string(), z.number()), folders: z.array(z.string()) }),
  );
}

function processFormat(host: HostPort, name: string): RecordFormat<ProcessRecord> {
  const health = z.optional(z.custom<HealthEndpoint>(isRecord));
  return formatOf(host, processFile(name, 'json'), z.object({ digest: z.string(), health }));
}

export function readPlane(host: HostPort): Promise<PlaneRecord | undefined> {
  return readRecord(host, planeFormat(host), host.locate(PLANE_FILE));
}

export function readProcess(host: HostPort, name: string): Promise<ProcessRecord | undefined> {
  return readRecord(host, processFormat(host, name), host.locate(processFile(name, 'json')));
}

export async function writePlane(host: HostPort, record: PlaneRecord): Promise<void> {
  await writeRecord(host, planeFormat(host), record);
}

export async function writeProcess(host: HostPort, name: string, record: ProcessRecord): Promise<void> {
  await writeRecord(host, processFormat(host, name), record);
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
  await writePlane(host, plane);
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
    if (!Object.hasOwn(ports, name)) ports[name] = await freePort(host, Object.values(ports));
  }
  return { ports, folders: [...new Set([...(earlier?.folders ?? []), ...folders])] };
}

/** A loopback port that nothing listens on, and that no other run has reserved. */
export async function freePort(host: HostPort, taken: readonly number[] = []): Promise<number> {
  for (;;) {
    const port = randomInt(...PORT_RANGE);
    if (!taken.includes(port) && (await host.reservePort(port))) return port;
  }
}

/** Refuses a host or a folder that cannot hold a control plane of processes. */
export async function requireStateDirectory(host: HostPort): Promise<void> {
  const { platform } = await host.facts();
  if (platform === 'win32') {
    const message = 'A control plane of processes needs Linux or macOS, and this host runs Windows';
    throw new TkadmError({ code: 'unsupported-platform', message, hint: 'Run it in WSL or a Linux container.' });
  }
  if ((await host.inputs.realPath(host.locate('/'))) !== '/') return;
  const hint = 'Give it a folder of its own.';
  throw new TkadmError({ code: 'invalid-usage', message: "The state directory cannot be the host's /", hint });
}
