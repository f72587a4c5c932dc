import { waitForKubeletVersion, waitUntilReady } from '../../../lib/operations/nodes/ready.js';
import { programTest } from '../../hosts/index.js';
import { addNamespace, addNode, addPod, observe, report } from './support.js';

programTest('a kubelet must report at least the version, and be Ready if that is asked', async (t) => {
  await addNode('r1');
  async function failure(reported: string, ready: string, mustBeReady: boolean) {
    await report('r1', ready, 'PLEG is not healthy', reported);
    const wait = { version: 'v1.34.3', mustBeReady, timeout: 0 };
    return (await observe((ports) => waitForKubeletVersion(ports, 'r1', wait))).error?.message ?? 'none';
  }
  for (const old of ['v1.33.10', 'v1.34.3-rc.1', 'odd'])
    t.true((await failure(old, 'True', false)).endsWith(`r1 reports the kubelet ${old}`));
  t.regex(await failure('v1.34.3', 'False', true), /r1 is not Ready: PLEG is not healthy$/);
  t.is(await failure('v1.34.3', 'False', false), 'none');
  for (const recent of ['v1.34.10', 'v1.34.3-eks-1', 'v1.34.3+k3s1']) t.is(await failure(recent, 'True', true), 'none');
});

programTest('each node that is not Ready is named with its cause and its failing pods', async (t) => {
  await Promise.all([addNode('r2'), addNode('r3'), addNamespace('net')]);
  const state = { waiting: { reason: 'ImagePullBackOff' } };
  const containerStatuses = [{ name: 'main', image: 'main:1', imageID: '', ready: false, restartCount: 0, state }];
  await addPod('net/agent', 'r2', { status: { phase: 'Pending', containerStatuses } });
  await addPod('net/fine', 'r2');
  await report('r2', 'False', 'NetworkReady=false reason:NetworkPluginNotReady');
  const { error } = await observe((ports) => waitUntilReady(ports, ['r2', 'r3', 'r4'], { timeout: 0 }));
  t.is(
    error?.message.replace(/.*?: /, ''),
    'r2 is not Ready: NetworkReady=false reason:NetworkPluginNotReady ' +
      '(failing there: net/agent with ImagePullBackOff for main:1); r4 has not registered',
  );
  t.regex(`${error?.hint}`, /kubectl -n net describe pod agent/);

  const pauses: number[] = [];
  async function sleep(milliseconds: number) {
    if (pauses.push(milliseconds) === 2) await report('r2', 'True');
  }
  const clock = { now: () => new Date(), sleep };
  t.is(
    (await observe((ports) => waitUntilReady(ports, ['r2', 'r3'], { timeout: 30_000 }), { clock })).error,
    undefined,
  );
  t.deepEqual(pauses, [500, 500]);
});
