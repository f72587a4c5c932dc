// What `cluster apply` refuses before it changes anything, on hosts in memory.
import test from 'ava';
import { createMemoryHost } from '../../../lib/index.js';
import { applyCluster } from '../../../phases/workflows/cluster/index.js';

const VERSION = { kubernetesVersion: 'v1.34.3' };
const entry = (name: string, more = {}) => ({
  name,
  role: name.startsWith('cp') ? 'control-plane' : 'worker',
  ssh: `ops@${name}`,
  ...more,
});

function machine(number: number, { id = number, secondsAhead = 0 } = {}) {
  return createMemoryHost({
    files: { '/etc/machine-id': `${`${id}`.padStart(32, '0')}\n` },
    facts: { interfaces: { eth0: [`192.0.2.${number}/24`] } },
    exec: async ({ command }) =>
      command === 'date'
        ? { code: 0, stdout: `${Math.floor(Date.now() / 1_000) + secondsAhead}\n`, stderr: '' }
        : { code: 127, stdout: '', stderr: '' },
  });
}

async function refusal(t, machines, config = {}) {
  const hosts = Object.keys(machines).map((name) => entry(name));
  const changes = [];
  const error = await t.throwsAsync(
    applyCluster({
      config: { cluster: VERSION, inventory: { hosts }, ...config },
      connect: async ({ name }) => (await machines[name]) ?? Promise.reject(new Error('it is off')),
      onEvent: (event) => event.kind === 'change' && changes.push(event),
    }),
  );
  t.deepEqual(changes, []);
  return [error.code, ...error.problems.map(({ subject, message }) => `${subject}: ${message}`)];
}

test('every host that stands in the way is named at once', async (t) => {
  const machines = {
    cp1: machine(11),
    cp2: machine(12, { id: 11 }),
    cp3: undefined,
    w1: machine(21, { secondsAhead: 301 }),
    w2: machine(22),
    w3: machine(22, { id: 23 }),
  };
  const [code, ...problems] = await refusal(t, machines);
  t.is(code, 'invalid-inventory');
  t.deepEqual(
    problems.map((problem) => problem.replace(/5m\w*/, '5m')),
    [
      'cp3: it is off',
      'cp1, cp2: have the same /etc/machine-id',
      'w1: its clock is 5m ahead of the others',
      'w2, w3: have the same address, 192.0.2.22',
      'cp1, cp2, cp3: are all control planes, and the cluster has no address that they share',
    ],
  );
});

test('if the hosts agree on the time, the clock of this machine is the wrong one', async (t) => {
  const ahead = { secondsAhead: 3_600 };
  const [, ...problems] = await refusal(t, { cp1: machine(11, ahead), w1: machine(21, ahead) });
  t.regex(problems.join('\n'), /^this machine: its clock is \w+ behind the others$/);
});

test('a new host must have the address that the file gives it', async (t) => {
  const inventory = { hosts: [entry('cp1', { address: '198.51.100.7' })] };
  t.deepEqual(await refusal(t, { cp1: machine(11) }, { inventory }), [
    'invalid-inventory',
    'cp1: does not have the address 198.51.100.7',
  ]);
});

test('mistakes in the file are told without logging in anywhere', async (t) => {
  const hosts = [
    entry('cp1', { address: '192.0.2.11' }),
    entry('CP1', { ssh: 'other' }),
    entry('w1', { address: '192.0.2.11', ssh: 'root@cp1' }),
    entry('w2', { ssh: undefined }),
    entry('w3', { ssh: undefined }),
  ];
  const config = { inventory: { hosts }, init: { nodeRegistration: { name: 'cp1' } } };
  const error = await t.throwsAsync(applyCluster({ config, connect: () => t.fail('it logged in') }), {
    code: 'invalid-config',
  });
  t.deepEqual(error.problems.map(({ subject }) => subject).sort(), [
    'hosts[1].name',
    'hosts[2].address',
    'hosts[2].ssh',
    'hosts[4]',
    'nodeRegistration.name',
  ]);
});

test('a host that another run has locked stops the run, and no lock is left behind', async (t) => {
  const [cp1, w1] = [await machine(11), await machine(21)];
  await w1.lock('run:/');
  t.deepEqual(await refusal(t, { cp1, w1 }), ['already-running']);
  t.truthy(await cp1.lock('run:/'));
});

test('a misspelt `ssh` is an error, and does not make this machine the host', async (t) => {
  const attempt = (host) =>
    applyCluster({ config: { inventory: { hosts: [host] } }, connect: () => t.fail('it went on') });
  const error = await t.throwsAsync(attempt(entry('cp1', { ssh: undefined, shh: 'ops@cp1' })), {
    code: 'invalid-config',
  });
  t.like(error.problems, [{ subject: 'hosts[0].shh', message: 'Inventory has no such field' }]);
  const { problems } = await t.throwsAsync(attempt(entry('cp1', { ssh: 'ops@cp1:2222' })));
  t.is(problems[0].hint, 'Write it as ssh://ops@cp1:2222.');
});
