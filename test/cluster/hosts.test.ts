import { existsSync } from 'node:fs';
import { readFile, stat } from 'node:fs/promises';
import { runc } from '../hosts/container.js';
import { hostTest, KUBERNETES_VERSION, sharedLab, startRegistry, tryCommand, WORKLOAD_IMAGE } from '../hosts/index.js';
import { namespacePath } from '../hosts/network.js';
import { cachePath, LOCK_FILE, PREFIX } from '../hosts/places.js';

const pairTest = sharedLab((lab) => lab.up({ a: 11, b: 12 }));

pairTest('a host has the programs, the images and the checkout', async (t, { a }) => {
  t.is(await a.kubeadm('version', '-o=short'), `v${KUBERNETES_VERSION}\n`);
  t.is(await a.run(['node', '--version']), `${process.version}\n`);
  t.true((await a.run(['ctr', '-n', 'k8s.io', 'images', 'list', '-q'])).includes(WORKLOAD_IMAGE));
  t.true(await a.exists('/src/package.json'));
});

pairTest('a host cannot change this machine', async (t, { a }) => {
  for (const path of ['/usr', '/src', '/opt/cache', '/sys', '/proc/sys']) {
    t.regex(await a.run(['findmnt', '--noheadings', '--output=VFS-OPTIONS', path]), /^ro\b/, path);
  }
  const setting = '/proc/sys/kernel/panic';
  t.is(await a.run(['stat', '--file-system', '--format=%T', setting]), 'tmpfs\n');
  const before = await readFile(setting, 'utf8');
  await a.sh(`echo 77 >${setting}`);
  t.is(await readFile(setting, 'utf8'), before);

  const state = (await tryCommand(runc('state', 'a'))).stdout;
  const cgroups = await readFile(`/proc/${JSON.parse(state).pid}/cgroup`, 'utf8');
  t.true(cgroups.includes(`/${PREFIX}a/`), cgroups);
  t.true((await tryCommand(['flock', '--nonblock', LOCK_FILE, 'true'])).code !== 0, 'the lock is held');
});

pairTest('hosts reach each other on a switch that leads nowhere else', async (t, { a, b }) => {
  for (const address of [b.ipv4, b.ipv6]) t.like(await a.exec(['busybox', 'ping', '-c1', '-W5', address]), { code: 0 });
  const links = JSON.parse(
    (await tryCommand(['ip', '-n', `${PREFIX}switch`, '-json', 'link', 'show', 'type', 'veth'])).stdout,
  );
  t.deepEqual(links.flatMap(({ ifname }) => ifname ?? []).sort(), ['host11', 'host12']);
});

pairTest('hosts share image layers, but not their list of images', async (t, { a, b }, lab) => {
  await a.run(['ctr', '-n', 'k8s.io', 'images', 'remove', '--sync', WORKLOAD_IMAGE]);
  const { c } = await lab.up({ c: 13 });
  const hasImage = async (host) =>
    (await host.run(['ctr', '-n', 'k8s.io', 'images', 'list', '-q'])).includes(WORKLOAD_IMAGE);
  t.deepEqual(await Promise.all([a, b, c].map(hasImage)), [false, true, true]);
  const layerFile = (await b.sh('find /var/lib/containerd -type f -name kube-apiserver')).trim();
  t.is((await stat(b.rootDirectory + layerFile)).ino, (await stat(c.rootDirectory + layerFile)).ino);
});

pairTest('commands take input, variables, a user, signals and a time limit', async (t, { a }) => {
  const options = { input: 'in ', env: { WORD: 'two words' }, user: 65534 };
  t.like(await a.exec(['sh', '-c', 'cat; echo $WORD $(id -u); echo bad >&2; exit 3'], options), {
    code: 3,
    stdout: 'in two words 65534\n',
    stderr: 'bad\n',
  });
  await t.throwsAsync(a.sh('echo $((6 * 7)); false'), { message: /exited with 1\n42/ });

  const running = a.spawn(['sh', '-c', 'echo started; exec sleep 600']);
  await running.waitForOutput('started');
  await running.kill('SIGKILL');
  t.like(await running.result, { code: 137 });
  t.like(await a.exec(['sh', '-c', 'sleep 600; true'], { timeout: 200 }), { code: 137 });
});

pairTest(
  'a power cut keeps the disk and the routes to pods, and destroying a host does not keep the disk',
  async (t, { a, b }, lab) => {
    await a.installCni(['10.244.0.0/24', 'fd00:244::/64']);
    await b.writeFile('/etc/kept', 'on disk');
    await b.writeFile('/run/lost', 'in memory');
    await b.powerOff();
    t.like(await a.exec(['busybox', 'ping', '-c1', '-W1', b.ipv4]), { code: 1 });
    await b.powerOn();
    t.is(await b.readFile('/etc/kept'), 'on disk');
    t.false(await b.exists('/run/lost'));
    t.regex(await b.sh('ip route; ip -6 route'), /10.244.0.0\/24 via 10.213.0.11.*fd00:244::\/64 via fd00:213::11/s);

    await b.destroy();
    t.false(await (await lab.up({ b: 12 })).b.exists('/etc/kept'));
  },
);

hostTest('the hosts of a killed run are removed, and the lock is released', async (t, lab) => {
  await lab.close();
  // Other runs may take the lock in between.
  t.timeout(60 * 60_000);
  const program = `
    const { Lab } = await import(${JSON.stringify(new URL('../hosts/lab.js', import.meta.url))});
    await (await Lab.open()).up({ orphan: 11 });
    process.kill(process.pid, 'SIGKILL');`;
  t.like(await tryCommand([process.execPath, '--input-type=module', '--eval', program]), { code: 137 });
  const leftovers = [namespacePath('orphan'), cachePath('hosts', 'orphan')];
  // Not a new lab, which would itself clean up.
  await tryCommand(['flock', LOCK_FILE, 'true']);
  t.deepEqual(leftovers.filter(existsSync), []);
});

hostTest('a host without images pulls them from a registry, once that has stopped failing', async (t, lab) => {
  const { a } = await lab.up({ a: 11 }, { images: false });
  const images = () => a.run(['ctr', '-n', 'k8s.io', 'images', 'list', '-q']);
  const pull = () => a.exec(['kubeadm', 'config', 'images', 'pull', `--kubernetes-version=v${KUBERNETES_VERSION}`]);
  t.is(await images(), '');
  const registry = await startRegistry(a);
  await registry.serve(a);

  await registry.failNext(Number.POSITIVE_INFINITY);
  t.regex((await pull()).stderr, /503 Service Unavailable/);
  const before = (await registry.requests()).length;
  await registry.failNext(2);
  t.like(await pull(), { code: 0 });
  const statuses = (await registry.requests()).slice(before).map(({ status }) => status);
  t.deepEqual(statuses.slice(0, 3), [503, 503, 200]);
  t.true((await images()).includes(`registry.k8s.io/kube-apiserver:v${KUBERNETES_VERSION}`));
});
