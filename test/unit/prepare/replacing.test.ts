// dnf and zypper are imaginary here. test/soak/kubelets.test.ts has the real apt, and real kubelets.

import test from 'ava';
import { withSession } from '../../../lib/engine/session.js';
import type { Host } from '../../../lib/index.js';
import { findInstallation } from '../../../lib/node/prepare/kubelet/installation.js';
import { fits } from '../../../lib/node/prepare/kubelet/installer.js';
import { imaginarySystem } from './support.js';

const WANTED = 'v1.34.3';
const OLD = { 'kubelet --version': 'Kubernetes v1.33.4' };
const repository = (minor: number) => `[kubernetes]\nbaseurl=https://pkgs.k8s.io/core:/stable:/v1.${minor}/rpm/\n`;
const DNF_INSTALL = 'dnf install -y --setopt=disable_excludes=all,* --setopt=install_weak_deps=False';
const REPO = '/etc/yum.repos.d/kubernetes.repo';

/** Returns the targets of the step's changes. */
async function take(host: Host, step: 'fetch' | 'install' | 'settle') {
  const changed: string[] = [];
  await withSession(
    { host, onEvent: (event) => event.kind === 'change' && changed.push(event.target.replace('env LC_ALL=C ', '')) },
    async (session) => (await findInstallation(session.host, WANTED)).installer[step]?.(session, WANTED),
  );
  return changed;
}

/** A host whose package manager keeps its lock in a file, as the real ones do. */
async function rpmSystem(manager: string, files: Record<string, string>, lock?: [string, string], answers = {}) {
  const { host } = await imaginarySystem({
    files: { ...files, ...(lock && { [lock[0]]: lock[1] }) },
    programs: ['kubelet', manager],
    answers: { ...OLD, 'rpm -qf': 'kubelet\n', ...answers },
  });
  const exec: Host['exec'] = async (command) => {
    const line = command.args?.join(' ') ?? '';
    if (lock && /versionlock delete|removelock/.test(line)) await host.writeFile(lock[0], Buffer.from(''), 0o644);
    if (lock && /versionlock add|addlock/.test(line)) await host.writeFile(lock[0], Buffer.from(lock[1]), 0o644);
    return host.exec(command);
  };
  return { ...host, exec };
}

test('a kubelet fits if it is the version, or a later patch of its minor', (t) => {
  for (const found of ['v1.34.3', 'v1.34.10', 'v1.34.3-eks-1', 'v1.34.3+k3s1']) t.true(fits(found, WANTED), found);
  for (const found of ['v1.34.2', 'v1.35.3', 'v1.33.9', 'v1.34.3-rc.0', undefined]) t.false(fits(found, WANTED), found);
});

test("dnf downloads from the new minor's repository despite its excludes", async (t) => {
  const others = 'kubelet-extras-0:1.0.0-1.*\n!kubelet-0:1.34.0-1.*\n';
  const host = await rpmSystem('dnf', { [REPO]: repository(33), '/etc/dnf/plugins/versionlock.list': others });
  t.deepEqual(await take(host, 'fetch'), [REPO, `${DNF_INSTALL} --refresh --downloadonly kubelet-1.34.3`]);
  t.is(await host.readText(REPO), repository(34));
  t.deepEqual(await take(host, 'install'), [`${DNF_INSTALL} kubelet-1.34.3`]);
});

test('a cached rpm is not downloaded again, unless it is cut off', async (t) => {
  const cached = { find: '/var/cache/dnf/k/packages/kubelet-1.34.3-1.x86_64.rpm\n' };
  t.deepEqual(await take(await rpmSystem('dnf', {}, undefined, cached), 'fetch'), []);
  const cutOff = { ...cached, 'rpm --checksig': new Error('DIGESTS NOT OK') };
  t.is((await take(await rpmSystem('dnf', {}, undefined, cutOff), 'fetch')).length, 1);
});

const LOCKS: Record<string, [string, [string, string], string[]]> = {
  'dnf 4': [
    'dnf',
    ['/etc/dnf/plugins/versionlock.list', '# Added lock\nkubelet-0:1.33.4-150500.1.1.*\n'],
    ['dnf versionlock delete kubelet', `${DNF_INSTALL} kubelet-1.34.3`, 'dnf versionlock add kubelet'],
  ],
  'dnf 5': [
    'dnf',
    ['/etc/dnf/versionlock.toml', 'version = "1.0"\n[[packages]]\nname = "kubelet"\n'],
    ['dnf versionlock delete kubelet', `${DNF_INSTALL} kubelet-1.34.3`, 'dnf versionlock add kubelet'],
  ],
  zypper: [
    'zypper',
    ['/etc/zypp/locks', 'type: package\nmatch_type: glob\nsolvable_name: kubelet\n'],
    [
      'zypper --non-interactive removelock kubelet',
      'zypper --non-interactive install --no-recommends --no-force-resolution --oldpackage kubelet=1.34.3',
      'zypper --non-interactive addlock kubelet',
    ],
  ],
};

for (const [title, [manager, lock, commands]] of Object.entries(LOCKS)) {
  test(`a lock of ${title} is lifted and set again, also after a lost connection`, async (t) => {
    const host = await rpmSystem(manager, {}, lock);
    t.deepEqual(await take(host, 'install'), commands);
    const exec: Host['exec'] = (command) =>
      /install|add/.test(command.args?.join() ?? '') ? Promise.reject(new Error('lost')) : host.exec(command);
    await t.throwsAsync(take({ ...host, exec }, 'install'));
    t.deepEqual(await take(host, 'settle'), commands.slice(-1));
    t.deepEqual(await take(host, 'settle'), []);
  });
}

test('a failed download puts back the repository and the lock', async (t) => {
  const lock: [string, string] = ['/etc/dnf/plugins/versionlock.list', 'kubelet-0:1.33.4-1.*\n'];
  const refusal = { 'env LC_ALL=C dnf install': new Error('No match for argument') };
  const host = await rpmSystem('dnf', { [REPO]: repository(33) }, lock, refusal);
  await t.throwsAsync(take(host, 'fetch'), { code: 'command-failed', message: /No match/ });
  t.deepEqual([await host.readText(REPO), await host.readText(lock[0])], [repository(33), lock[1]]);
});

test('a kubelet that tkadm cannot replace is refused with the reason', async (t) => {
  const unit = (program: string) => ({ '/etc/systemd/system/kubelet.service': `[Service]\nExecStart=${program}\n` });
  const snap = await imaginarySystem({
    files: { ...unit('/snap/bin/kubelet'), '/snap/bin/kubelet': '' },
    answers: OLD,
  });
  await snap.host.writeFile('/snap/bin/kubelet', new Uint8Array(), 0o755);
  const programs = ['kubelet'];
  const refusals = {
    'is a snap': snap,
    'through /usr/bin/start-node': await imaginarySystem({
      files: unit('/usr/bin/start-node'),
      programs,
      answers: OLD,
    }),
    'a package of pacman': await imaginarySystem({ programs, answers: { ...OLD, pacman: 'owned by kubelet' } }),
    'nor on the PATH': await imaginarySystem(),
  };
  for (const [reason, { host }] of Object.entries(refusals))
    await t.throwsAsync(take(host, 'fetch'), { code: 'wrong-kubelet', message: new RegExp(reason) });
});
