import fc from 'fast-check';
import { applyPatches } from '../../lib/model/patches/apply.js';
import { programPath, programTest, runCommand } from '../hosts/index.js';

const NAMES = ['a', 'b', 'c', 'd', 'e', 'f'];
const variable = (name) => ({ name, value: 'old' });
const few = (names, options = {}) => fc.shuffledSubarray(names, options);
const inOrder = (order, names) => order.filter((name) => names.includes(name));

/** A container's variables, and a patch of them that sets, deletes, and perhaps replaces or orders. */
const envChange = fc
  .tuple(
    few(NAMES, { minLength: 1 }),
    few(NAMES, { minLength: 6 }),
    few(NAMES),
    few(NAMES, { maxLength: 2 }),
    fc.nat(3),
  )
  .map(([present, order, touched, deleted, mode]) => {
    const set = inOrder(order, touched).filter((name) => !deleted.includes(name));
    const env = [
      ...set.map((name) => ({ name, value: name < 'b' ? null : 'new' })),
      ...deleted.map((name) => ({ name, $patch: 'delete' })),
      ...(mode === 0 ? [{ $patch: 'replace' }] : []),
    ];
    const ordered = inOrder(order, [...set, ...present.slice(1)]).filter((name) => !deleted.includes(name));
    const ordering = mode === 1 ? { '$setElementOrder/env': ordered.map((name) => ({ name })) } : {};
    return { before: { env: present.map(variable) }, patch: { env, ...ordering } };
  });

const otherChange = fc.record(
  {
    args: few(NAMES),
    ports: few([1, 2, 3]).map((ports) => ports.map((containerPort) => ({ containerPort, name: 'new' }))),
    resources: fc.constantFrom(
      null,
      { $patch: 'delete' },
      { $patch: 'replace', limits: { cpu: '2' } },
      { limits: { cpu: '2' } },
      { $retainKeys: ['limits'] },
    ),
    securityContext: fc.constantFrom({ $patch: 'replace', privileged: true }, { privileged: true, runAsUser: null }),
  },
  { requiredKeys: [] },
);

const withoutNulls = (object) => JSON.parse(JSON.stringify(object, (_, value) => value ?? undefined));

programTest('seeded strategic patches give what kubectl gives', async (t) => {
  const kubectl = await programPath('kubectl');
  const usual = {
    image: 'x',
    args: ['x'],
    ports: [{ containerPort: 2 }],
    resources: { requests: { cpu: '1' }, limits: { memory: '1' } },
  };
  for (let seed = 1; seed <= 10; seed++) {
    const changes = fc.sample(fc.tuple(envChange, otherChange), { seed, numRuns: 40, unbiased: true });
    const [[finalizers, added, removed]] = fc.sample(fc.tuple(few(NAMES, { minLength: 1 }), few(NAMES), few(NAMES)), {
      seed,
      numRuns: 1,
    });
    const containers = changes.map(([{ before }], index) => ({ name: `c${index}`, ...usual, ...before }));
    const pod = { apiVersion: 'v1', kind: 'Pod', metadata: { name: 'p', finalizers }, spec: { containers } };
    const body = {
      metadata: seed % 2 ? { finalizers: added } : { '$deleteFromPrimitiveList/finalizers': removed },
      spec: { containers: changes.map(([{ patch }, other], index) => ({ name: `c${index}`, ...patch, ...other })) },
    };
    const argv = [kubectl, 'patch', '--local', '--filename=-', '--output=json', `--patch=${JSON.stringify(body)}`];
    const expected = JSON.parse(await runCommand(argv, { input: JSON.stringify(pod) }));
    const actual = applyPatches('etcd', pod, [{ target: 'etcd', type: 'strategic', body, location: `seed ${seed}` }]);
    t.deepEqual(actual, withoutNulls(expected), `seed ${seed}`);
  }
});
