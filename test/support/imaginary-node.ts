import { once } from 'node:events';
import { createServer } from 'node:http2';
import { type AddressInfo, connect } from 'node:net';
import { buffer } from 'node:stream/consumers';
import {
  create,
  type DescMessage,
  fromBinary,
  type MessageInitShape,
  type MessageShape,
  toBinary,
} from '@bufbuild/protobuf';
import type { ExecutionContext } from 'ava';
import { METHODS, type Method } from '../../lib/ports/cri/methods.js';
import type { Host, HostFacts } from '../../lib/ports/host/host.js';
import { createHost } from '../../lib/ports/host/local.js';
import { createMemoryHost } from '../../lib/ports/host/memory.js';

/** A message, a gRPC failure, or a connection that breaks. */
export type CriAnswer<M extends Method> =
  MessageInitShape<(typeof METHODS)[M]['output']> | [status: number, detail: string] | 'hang up';
type CriHandlers = {
  [M in Method as Capitalize<M>]?: (request: MessageShape<(typeof METHODS)[M]['input']>) => CriAnswer<M>;
};

export interface NodeDescription {
  /** By path. `undefined` takes away one that a good node has. */
  files?: Record<string, string | undefined>;
  facts?: Partial<HostFacts>;
  kubelet?: string;
  cri?: CriHandlers;
  overrides?: Partial<Host>;
}

const GOOD_FILES = {
  '/bin/losetup': '',
  '/bin/mount': '',
  '/bin/cp': '',
  '/proc/self/mountinfo': '1 0 8:1 / / rw - ext4 /dev/sda1 rw\n',
  '/proc/sys/net/ipv4/ip_forward': '1\n',
  '/sys/fs/cgroup/cgroup.controllers': 'cpuset cpu io memory hugetlb pids\n',
};

/** The files that make a node one with cgroup v1. */
export const CGROUP_V1 = {
  '/sys/fs/cgroup/cgroup.controllers': undefined,
  '/proc/cgroups': 'cpu cpuacct cpuset devices freezer memory pids hugetlb blkio '.replaceAll(' ', '\t1\t1\t1\n'),
};

const GOOD_FACTS: Partial<HostFacts> = {
  hostname: 'cp1',
  kernel: '6.1.0-18-amd64',
  env: { PATH: '/bin' },
  interfaces: { eth0: ['192.0.2.11/24'] },
};

const GOOD_RUNTIME: NodeDescription['cri'] = {
  Status: () => ({ status: { conditions: [{ type: 'RuntimeReady', status: true }] } }),
  ImageStatus: () => ({ image: { id: 'sha256:0' } }),
  ListPodSandbox: () => ({}),
  Version: () => ({ runtimeName: 'imaginary' }),
};

/** A host that passes preflight but for the faults you describe. None of its operations reaches this machine. */
export async function imaginaryNode(t: ExecutionContext, description: NodeDescription = {}) {
  const files = await createMemoryHost({ facts: { ...GOOD_FACTS, ...description.facts } });
  await files.remove('/proc/net/route');
  for (const [path, text] of Object.entries({ ...GOOD_FILES, ...description.files })) {
    if (text === undefined) continue;
    await files.makeDirectory(path.replace(/\/[^/]*$/, '') || '/', 0o755);
    await files.writeFile(path, Buffer.from(text), 0o755);
  }
  const calls: string[] = [];
  const port = await serveCri(t, { ...GOOD_RUNTIME, ...description.cri }, calls);
  const operations: Host = {
    ...files,
    async exec({ command, args = [] }) {
      if (command === 'kubelet')
        return { code: 0, stdout: `Kubernetes ${description.kubelet ?? 'v1.34.3'}`, stderr: '' };
      if (command !== 'systemctl') return { code: 127, stdout: '', stderr: `${command}: not found` };
      const stdout = args.includes('kubelet') ? 'UnitFileState=enabled\nActiveState=inactive' : 'LoadState=not-found';
      return { code: 0, stdout, stderr: '' };
    },
    async connect(address) {
      if ('path' in address && address.path.includes('containerd')) return connect(port, '127.0.0.1');
      throw Object.assign(new Error('connection refused'), { code: 'ECONNREFUSED' });
    },
    resolveName: async () => ['192.0.2.11'],
    lock: async () => async () => {},
  };
  return { host: createHost({ ...operations, ...description.overrides }), calls };
}

async function serveCri(t: ExecutionContext, handlers: CriHandlers, calls: string[]): Promise<number> {
  const server = createServer().on('stream', async (stream, headers) => {
    stream.on('error', () => {});
    const method = String(headers[':path']).replace(/.*\//, '');
    const chunks = await buffer(stream.iterator({ destroyOnReturn: false }));
    calls.push(method);
    const { input, output } = Object.values(METHODS).find(({ name }) => name === method) as Record<
      'input' | 'output',
      DescMessage
    >;
    const answer = Reflect.get(handlers, method)?.(fromBinary(input, chunks.subarray(5))) ?? [12, 'unknown method'];
    if (answer === 'hang up') return stream.session?.destroy();
    if (Array.isArray(answer)) {
      const [status, detail] = answer;
      return stream.respond({ 'grpc-status': status, 'grpc-message': encodeURIComponent(detail) }, { endStream: true });
    }
    const message = toBinary(output, create(output, answer));
    const prefix = Buffer.alloc(5);
    prefix.writeUInt32BE(message.length, 1);
    stream.respond({}, { waitForTrailers: true });
    stream.on('wantTrailers', () => stream.sendTrailers({ 'grpc-status': 0 })).end(Buffer.concat([prefix, message]));
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  t.teardown(() => void server.close());
  return (server.address() as AddressInfo).port;
}
