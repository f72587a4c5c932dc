import { posix } from 'node:path';
import type { Host, HostFacts } from './host.js';
import { memoryFiles } from './memory-files.js';

/** What a host in memory starts with. */
export interface MemoryHostOptions {
  /** Contents by absolute path. */
  readonly files?: Readonly<Record<string, string | Uint8Array>>;
  /** By default it is a Linux machine named `node1`, at 192.0.2.10, with root. */
  readonly facts?: Partial<HostFacts>;
  /** Answers commands. By default there is no program at all. */
  readonly exec?: Host['exec'];
}

/** A host in memory, with a way to look at its files. */
export interface MemoryHost extends Host {
  readText(path: string): Promise<string | undefined>;
}

const FACTS: HostFacts = {
  platform: 'linux',
  hostname: 'node1',
  kernel: '6.1.0',
  isRoot: true,
  cpus: 2,
  memory: 2 ** 31,
  env: { PATH: '/usr/bin' },
  interfaces: { eth0: ['192.0.2.10/24'] },
};

/** The kernel's table, with a default route through eth0. */
const ROUTES =
  'Iface\tDestination\tGateway\tFlags\tRefCnt\tUse\tMetric\tMask\neth0\t00000000\t010200C0\t0003\t0\t0\t0\t00000000\n';

/** A machine that exists only in memory, for testing phases. It refuses every connection, and nothing reaches this one. */
export async function createMemoryHost(options: MemoryHostOptions = {}): Promise<MemoryHost> {
  const files = memoryFiles();
  for (const [path, content] of Object.entries({ '/proc/net/route': ROUTES, ...options.files })) {
    await files.makeDirectory(posix.dirname(path), 0o755);
    await files.writeFile(path, Buffer.from(content), 0o644);
  }
  const locks = new Map<string, symbol>();
  return {
    ...files,
    readText: (path) => files.readFile(path).then((bytes) => bytes && Buffer.from(bytes).toString()),
    readLink: async () => undefined,
    facts: async () => ({ ...FACTS, ...options.facts }),
    exec: options.exec ?? (async ({ command }) => ({ code: 127, stdout: '', stderr: `${command}: not found` })),
    connect: () =>
      Promise.reject(
        Object.assign(new Error('connect ECONNREFUSED, since a host in memory has no network'), {
          code: 'ECONNREFUSED',
        }),
      ),
    isPortFree: async () => true,
    resolveName: async () => [],
    async lock(name): ReturnType<Host['lock']> {
      if (locks.has(name)) return undefined;
      const holder = Symbol(name);
      locks.set(name, holder);
      return async () => {
        if (locks.get(name) === holder) locks.delete(name);
      };
    },
  };
}
