import { posix } from 'node:path';
import { parseIp } from '../../base/addresses/address.js';
import type { HostPort } from '../../ports/host/port.js';

/** A process, as /proc describes it. */
export interface Listener {
  readonly pid: string;
  /** Its program's name. Never its arguments, which may hold secrets. */
  readonly name: string;
  readonly isInPod: boolean;
}

interface Endpoint {
  readonly port: number;
  readonly address?: string;
}

const LISTENING = '0A';
const READS_AT_ONCE = 64;

/** The process that listens on a TCP port, if /proc tells. Those whose name starts with `likely` are tried first. */
export async function findListener(host: HostPort, endpoint: Endpoint, likely: string): Promise<Listener | undefined> {
  const sockets = await listeningSockets(host, endpoint);
  if (sockets.size === 0) return undefined;
  const processes: { pid: string; name: string }[] = [];
  for (const pids of batches(((await host.list('/proc/')) ?? []).filter((name) => /^\d+$/.test(name)))) {
    processes.push(...(await Promise.all(pids.map(async (pid) => ({ pid, name: await programOf(host, pid) })))));
  }
  processes.sort((a, b) => Number(b.name.startsWith(likely)) - Number(a.name.startsWith(likely)));
  for (const { pid, name } of processes) {
    if (name === '' || !(await holdsAny(host, pid, sockets))) continue;
    return { pid, name, isInPod: /kubepods|k8s\.io/.test(await readOrEmpty(host, `/proc/${pid}/cgroup`)) };
  }
  return undefined;
}

/** As the links in /proc/PID/fd name them. */
async function listeningSockets(host: HostPort, { port, address = '' }: Endpoint): Promise<Set<string>> {
  const tables = await Promise.all(['tcp', 'tcp6'].map((table) => readOrEmpty(host, `/proc/net/${table}`)));
  const suffix = `:${port.toString(16).toUpperCase().padStart(4, '0')}`;
  const wanted = parseIp(address)?.value;
  const rows = tables.flatMap((table) => table.split('\n')).map((row) => row.trim().split(/\s+/));
  return new Set(
    rows
      .filter(([, local, , state]) => state === LISTENING && local?.endsWith(suffix))
      .filter(([, local = '']) => !wanted || [0n, wanted].includes(addressValue(local)))
      .map((row) => `socket:[${row[9]}]`),
  );
}

/** /proc writes an address as 32-bit words, each with its low byte first. Zero stands for every address. */
function addressValue(local: string): bigint {
  const bytes = Buffer.from(local.replace(/:.*/, ''), 'hex').swap32();
  return BigInt(`0x${bytes.toString('hex').replace(/^0{20}ffff/, '')}`);
}

/** Empty for a kernel thread. */
async function programOf(host: HostPort, pid: string): Promise<string> {
  const [path = ''] = (await readOrEmpty(host, `/proc/${pid}/cmdline`)).split(/[\0 ]/);
  return posix.basename(path);
}

async function holdsAny(host: HostPort, pid: string, sockets: ReadonlySet<string>): Promise<boolean> {
  const folder = `/proc/${pid}/fd`;
  // A server opens its listening socket early, and may have thousands of connections after it.
  const descriptors = ((await host.list(folder).catch(() => undefined)) ?? []).sort((a, b) => Number(a) - Number(b));
  for (const batch of batches(descriptors)) {
    const targets = await Promise.all(batch.map((name) => host.readLink(`${folder}/${name}`).catch(() => undefined)));
    if (targets.some((target) => sockets.has(target ?? ''))) return true;
  }
  return false;
}

function* batches<T>(items: readonly T[]): Generator<T[]> {
  for (let start = 0; start < items.length; start += READS_AT_ONCE) yield items.slice(start, start + READS_AT_ONCE);
}

/** A process may end, or be another user's. */
async function readOrEmpty(host: HostPort, path: string): Promise<string> {
  return (await host.readText(path).catch(() => undefined)) ?? '';
}
