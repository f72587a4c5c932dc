import { eventually, programTest } from '../../hosts/index.js';
import { core, definition, deployment, object } from '../../support/manifests.js';
import { apply, get, kubectl, map } from './support.js';

programTest('pruning deletes only what the set alone has applied', async (t) => {
  await kubectl('create --field-manager=someone', map('borrowed', { theirs: '1' }));
  const names = ['gone', 'edited', 'shared', 'applied', 'flux', 'remade', 'borrowed'];
  await apply(
    'mine',
    names.map((name) => map(name)),
  );
  t.deepEqual((await apply('mine', [map('stays')])).changes, ['create ConfigMap default/stays']);
  await apply('other', [map('shared'), map('borrowed')]);
  await kubectl('label configmap edited by=hand');
  await kubectl('apply', map('applied'));
  await kubectl('apply --server-side --field-manager=flux', map('flux', { a: '1' }));
  const copy = await get('configmap remade --show-managed-fields');
  await kubectl('delete configmap remade');
  await kubectl('create', { ...copy, metadata: { ...copy.metadata, resourceVersion: undefined } });
  const { changes, warnings } = await apply('mine', [map('stays')], { prune: true });
  t.deepEqual(
    changes.filter((change) => change.startsWith('delete')),
    ['delete ConfigMap default/edited', 'delete ConfigMap default/gone'],
  );
  t.deepEqual(
    warnings.map((text) => /\/(\w+)/.exec(text)[1]),
    ['applied', 'borrowed', 'flux', 'remade', 'shared'],
  );
  t.like(await apply('mine', [map('stays')], { prune: true }), { all: [], warnings: [] });
  t.deepEqual((await apply('other', [], { prune: true })).changes, [
    'delete ConfigMap default/shared',
    'update ConfigMap default/borrowed',
  ]);
  t.deepEqual((await get('configmap borrowed')).data, { theirs: '1' });
});

programTest("pruning leaves a Namespace, a CRD or a claim while it holds others' data", async (t) => {
  const claim = { accessModes: ['ReadWriteOnce'], resources: { requests: { storage: '1Gi' } }, volumeName: 'disk' };
  await apply('data', [
    core('Namespace', 'data'),
    deployment('data/web'),
    core('Service', 'data/web', { spec: { selector: { app: 'web' }, ports: [{ port: 80 }] } }),
    core('PersistentVolumeClaim', 'claim', { spec: claim }),
    definition('data.test', 'Datum', 'data'),
    object('data.test/v1', 'Datum', 'data/ours'),
  ]);
  await kubectl('create', object('data.test/v1', 'Datum', 'data/theirs'));
  await eventually(async () => (await get('pods -n data')).items[0]);
  const rehearsed = await apply('data', [], { prune: true, dryRun: true });
  const { changes, warnings } = await apply('data', [], { prune: true });
  t.like(rehearsed, { changes, warnings });
  t.deepEqual(changes, ['delete Datum data/ours', 'delete Deployment data/web', 'delete Service data/web']);
  t.deepEqual(
    warnings.map((text) => text.replace(/ .*: /, ': ')),
    [
      'CustomResourceDefinition: it still has Datum data/theirs',
      'Namespace: it still has Datum data/theirs',
      'PersistentVolumeClaim: its volume may hold data',
    ],
  );
  await kubectl('delete data.data.test theirs -n data');
  t.deepEqual((await apply('data', [], { prune: true })).changes, [
    'delete CustomResourceDefinition data.data.test',
    'delete Namespace data',
  ]);
});

programTest("pruning waits for a resource's finalizers before it deletes their controller", async (t) => {
  const held = object('final.test/v1', 'Hold', 'h');
  await apply('final', [definition('final.test', 'Hold', 'holds'), held, deployment('operator')]);
  await kubectl('apply --server-side --field-manager=operator', {
    ...held,
    metadata: { name: 'h', finalizers: ['final.test/x'] },
  });
  let clearing: Promise<string> | undefined;
  const onEvent = (event) => {
    if (event.kind === 'wait' && /to be deleted/.test(event.what))
      clearing ??= kubectl('get deployment operator').then(() =>
        kubectl('patch holds.final.test h --type=merge -p {"metadata":{"finalizers":null}}'),
      );
  };
  t.is((await apply('final', [], { prune: true, onEvent })).changes.length, 3);
  t.regex(await clearing, /patched/);
});

programTest('a run that is stopped after any change loses track of nothing', async (t) => {
  const set = (...names: string[]) => [core('ServiceAccount', `kill-${names[0]}`), map(`kill-${names[1]}`)];
  let stops = 0;
  for (let isDone = false; !isDone; stops++) {
    await apply('kill', set('a', 'b'));
    const controller = new AbortController();
    let left = stops;
    const onEvent = (event) => event.kind === 'change' && left-- === 0 && controller.abort();
    await apply('kill', set('c', 'd'), { prune: true, onEvent, signal: controller.signal }).catch(({ code }) =>
      t.is(code, 'cancelled'),
    );
    isDone = !controller.signal.aborted;
    await apply('kill', [], { prune: true });
    t.notRegex(await kubectl('get configmaps,serviceaccounts -o=name'), /kill-/);
  }
  t.is(stops, 7);
});

programTest('a record of a later format, or a damaged one, stops the run', async (t) => {
  const record = (data: object) => kubectl('apply', map('kube-system/tkadm-manifests-format', data));
  await record({ formatVersion: '2' });
  await t.throwsAsync(apply('format', [map('format')]), { code: 'newer-format' });
  await record({ formatVersion: '1', objects: '{"kind":' });
  await t.throwsAsync(apply('format', [map('format')]), { code: 'invalid-state' });
});
