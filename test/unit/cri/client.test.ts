import { PassThrough } from 'node:stream';
import { fromBinary } from '@bufbuild/protobuf';
import test, { type ExecutionContext } from 'ava';
import type { TkadmError } from '../../../lib/base/errors/error.js';
import { type SessionOptions, withSession } from '../../../lib/engine/session.js';
import { detectCriSocket } from '../../../lib/node/defaults/cri-socket.js';
import { pullImages } from '../../../lib/operations/images/pull.js';
import { CgroupDriver, ContainerStatusResponseSchema } from '../../../lib/ports/cri/api_pb.js';
import type { ContainerRuntime } from '../../../lib/ports/cri/runtime.js';
import type { SocketAddress } from '../../../lib/ports/host/host.js';
import { type CriAnswer, imaginaryNode, type NodeDescription } from '../../support/imaginary-node.js';
import { skippingClock } from '../discovery/support.js';

const SOCKET = 'unix:///run/containerd/containerd.sock';

async function using<T>(
  t: ExecutionContext,
  cri: NodeDescription['cri'],
  use: (runtime: ContainerRuntime) => Promise<T>,
  options: SessionOptions = {},
) {
  const { host, calls } = await imaginaryNode(t, { cri });
  return { calls, result: await withSession({ host, ...options }, (session) => use(session.host.runtime(SOCKET))) };
}

test('the socket is the one that listens, the default for none, and a question for several', async (t) => {
  const detect = (listening: RegExp) =>
    detectCriSocket({
      async connect(address: SocketAddress) {
        if ('path' in address && listening.test(address.path)) return new PassThrough();
        throw new Error('refused');
      },
    });
  t.is(await detect(/crio/), 'unix:///var/run/crio/crio.sock');
  t.is(await detect(/none/), 'unix:///var/run/containerd/containerd.sock');
  await t.throwsAsync(detect(/crio|docker/), { code: 'several-runtimes', message: /crio.*dockerd/ });
});

test('the cgroup driver is told apart from no answer, although systemd is the zero value', async (t) => {
  const driver = async (answer: CriAnswer<'runtimeConfig'>) =>
    (await using(t, { RuntimeConfig: () => answer }, (runtime) => runtime.cgroupDriver())).result;
  t.is(await driver({ linux: {} }), 'systemd');
  t.is(await driver({ linux: { cgroupDriver: CgroupDriver.CGROUPFS } }), 'cgroupfs');
  t.is(await driver({}), undefined);
  t.is(await driver([12, 'unimplemented']), undefined);
});

test('a broken connection is an error, and the next call opens another', async (t) => {
  const answers: CriAnswer<'version'>[] = ['hang up', { runtimeName: 'back' }];
  const { result } = await using(t, { Version: () => answers.shift() ?? {} }, async (runtime) => {
    await t.throwsAsync(runtime.version(), { code: 'runtime-unreachable' });
    return runtime.version();
  });
  t.is(result.name, 'back');
});

test("a refusal keeps the runtime's words", async (t) => {
  await t.throwsAsync(
    using(t, { Status: () => [2, 'naïve 100%'] }, (runtime) => runtime.status()),
    { code: 'runtime-failed', message: /naïve 100%/ },
  );
});

test("a container's status is read although its message is not UTF-8", (t) => {
  const statusWithMessage = Buffer.of(0x0a, 4, 0x5a, 2, 0x61, 0xff);
  t.is(fromBinary(ContainerStatusResponseSchema, statusWithMessage).status?.message, 'a\ufffd');
});

test('a dry run only reports actions, and a root refuses the runtime', async (t) => {
  const targets: string[] = [];
  const act = async (runtime: ContainerRuntime) => {
    await runtime.pullImage('a/b:1');
    await runtime.removeSandbox({ id: '1', name: 'web' });
  };
  const { calls } = await using(t, {}, act, {
    dryRun: true,
    onEvent: (event) => event.kind === 'change' && targets.push(event.target),
  });
  t.deepEqual([calls, targets], [[], ['pull a/b:1', 'remove pod web']]);
  await t.throwsAsync(using(t, {}, act, { root: '/scratch' }), { code: 'refused-under-root' });
});

test('each image is tried five times, whatever the error and whatever became of the one before', async (t) => {
  const pulled: string[] = [];
  const { host } = await imaginaryNode(t, {
    cri: {
      PullImage(request) {
        const image = request.image?.image ?? '';
        const count = pulled.push(image);
        if (count <= 5) return [2, 'dial tcp 192.0.2.1:443: i/o timeout'];
        if (count <= 9) return count === 6 ? 'hang up' : [5, 'not found'];
        return image.includes('etcd') ? [5, 'not found'] : {};
      },
    },
  });
  const pulling = pullImages({ host, clock: skippingClock() });
  const error = await t.throwsAsync<TkadmError>(pulling, { message: /^2 of 7 images/ });
  t.regex(error.problems.map(({ message }) => message).join(), /kube-apiserver:.*i\/o timeout.*etcd:.*not found/);
  const tries = [...new Set(pulled)].map((image) => pulled.filter((other) => other === image).length);
  t.deepEqual(tries, [5, 5, 1, 1, 1, 1, 5]);
});
