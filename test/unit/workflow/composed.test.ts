import test from 'ava';
import {
  createMemoryHost,
  definePhase,
  insertAfter,
  listPhases,
  mergeConfig,
  removePhase,
  replacePhase,
  run,
  type TkadmEvent,
  type Workflow,
} from '../../../lib/index.js';
import { init } from '../../../phases/index.js';
import { imaginaryNode } from '../../support/imaginary-node.js';
import { SELF_CONTAINED } from '../../support/scratch.js';
import { staged } from '../pki/support.js';
import { configOf, planWith } from '../plan/support.js';

const idle = (name: string) => definePhase({ name, summary: name, run() {} });

for (const path of ['addon/kube-proxy', 'certs/sa', 'control-plane/scheduler']) {
  test(`a phase in place of ${path} makes its changes in a second run too`, async (t) => {
    const mine = definePhase({
      name: 'mine',
      summary: 'Writes',
      run: async ({ host }) => void (await host.ensureFile({ path: '/etc/mine', content: 'x', mode: 0o644 })),
    });
    const { phases } = replacePhase(init, path, mine, { ...mine, name: 'once', rerun: 'skip' });
    const parent = path.split('/')[0];
    const host = await createMemoryHost();
    const again = (name: string) =>
      run(staged('finished', [...phases]), { host, config: SELF_CONTAINED, only: `${parent}/${name}` });
    t.deepEqual((await again('once')).changes, []);
    t.like((await again('mine')).changes, [{ target: '/etc/mine' }]);
  });
}

test('composing leaves the rerun of the phases around it as it is', (t) => {
  const reruns = ({ phases }: Workflow) => listPhases(phases).map(({ path, phase }) => `${path} ${phase.rerun}`);
  t.deepEqual(reruns(removePhase(insertAfter(init, 'certs/ca', idle('mine')), 'certs/mine')), reruns(init));
});

const plan = planWith();
const composed = replacePhase(
  removePhase(insertAfter(init, 'wait-control-plane', idle('mine'), idle('unwanted')), 'preflight'),
  'kubelet-start',
  idle('kubelet-start'),
);

for (const [name, address, lost] of [
  ['cp1', '192.0.2.11', []],
  ['cp2', '192.0.2.12', ['mine', 'kubelet-start']],
] as const) {
  test(`on the planned node ${name}, what composing took out stays out, and an own phase runs or is warned of`, async (t) => {
    const { host } = await imaginaryNode(t, { facts: { interfaces: { eth0: [`${address}/24`] } } });
    const config = mergeConfig(configOf(plan, name), { init: { certificateKey: plan.certificateKey } });
    const stop = new AbortController();
    const warned: unknown[] = [];
    let phases: readonly string[] = [];
    function onEvent(event: TkadmEvent) {
      if (event.kind === 'warning' && event.message.includes('will not run')) warned.push(event.subject);
      if (event.kind !== 'workflow-start') return;
      phases = event.phases;
      stop.abort();
    }
    const options = { host, config, skip: ['unwanted'] };
    await t.throwsAsync(run(composed, { ...options, onEvent, signal: stop.signal }), { code: 'cancelled' });
    t.deepEqual(warned, [...lost]);
    t.deepEqual(
      ['preflight', 'kubelet-start', 'wait-control-plane', 'mine'].filter((path) => phases.includes(path)),
      lost.length > 0 ? ['wait-control-plane'] : ['kubelet-start', 'wait-control-plane', 'mine'],
    );
    t.like((await run(composed, { ...options, only: 'mine' })).phases, [{ path: 'mine', status: 'done' }]);
  });
}
