import type { ExecutionContext } from 'ava';
import { connectHost, type RemoteHostOptions, type TkadmError } from 'tkadm';
import { eventually, sharedLab, sshOptions, startSsh, type TestHost } from '../hosts/index.js';

const sshTest = sharedLab(async (lab) => {
  const { cp1 } = await lab.up({ cp1: 11 }, { images: false });
  await startSsh([cp1]);
  return cp1;
});

function withArguments(host: TestHost, ...more: string[]) {
  const { ssh, sshArguments } = sshOptions(host);
  return { ssh, sshArguments: [...sshArguments, ...more] };
}

async function refused(t: ExecutionContext, options: RemoteHostOptions, code: string, message: RegExp) {
  const error = await t.throwsAsync<TkadmError>(connectHost(options), { code, message });
  t.is(error.host, 'cp1');
  return error;
}

/** Changes the host for as long as the check takes. */
async function whileSo(host: TestHost, change: string, undo: string, check: () => Promise<unknown>) {
  await host.sh(change);
  await check().finally(() => host.sh(undo));
}

sshTest('an unknown or changed host key, a refused login and a closed port are told apart', async (t, cp1) => {
  const knownHosts = `${cp1.rootDirectory}/tmp/known_hosts`;
  const knowing = withArguments(cp1, '-o', `UserKnownHostsFile=${knownHosts}`);
  await refused(t, knowing, 'unknown-host-key', /ops@cp1.* is not known/);
  await cp1.sh(`echo ${cp1.ipv4} $(cat /etc/ssh/authorized_keys) >/tmp/known_hosts`);
  const { hint } = await refused(t, knowing, 'unknown-host-key', /has changed/);
  t.true(hint.includes(`${knownHosts}:1`), hint);

  await refused(t, sshOptions(cp1, 'stranger'), 'login-refused', /Permission denied \(publickey\)/);
  await refused(t, sshOptions(cp1, 'nobody'), 'login-refused', /runs no command.*not available/);
  await refused(t, { ...sshOptions(cp1), ssh: 'ssh://ops@cp1:2222' }, 'host-unreachable', /^Cannot reach/);
  await refused(t, withArguments(cp1, '-o', 'Prot=22'), 'invalid-usage', /Bad configuration option: prot/);
});

sshTest('each obstacle to sudo and to python3 has its own message', async (t, cp1) => {
  const sudoers = '/etc/sudoers.d/zz';
  for (const [rule, message] of [
    ['ops ALL=(ALL) PASSWD: ALL', /wants a password/],
    ['Defaults requiretty', /wants a terminal/],
    ['ops ALL=(ALL) NOPASSWD: !ALL', /does not let ops@cp1 be root: .*not allowed/],
  ] as const) {
    await whileSo(cp1, `echo '${rule}' >${sudoers}`, `rm ${sudoers}`, () =>
      refused(t, sshOptions(cp1), 'sudo-refused', message),
    );
  }
  // A test host also sees the sudo of the machine that runs it, if that has one.
  const hide = 'mv /opt/bin/sudo /opt/sudo; [ ! -e /usr/bin/sudo ] || mount --bind /dev/null /usr/bin/sudo';
  const show = 'mv /opt/sudo /opt/bin/sudo; [ ! -e /usr/bin/sudo ] || umount /usr/bin/sudo';
  await whileSo(cp1, hide, show, async () => {
    await refused(t, sshOptions(cp1), 'sudo-refused', /has no sudo/);
    await using host = await connectHost(sshOptions(cp1, 'root'));
    t.like(await host.facts(), { isRoot: true });
  });
  await whileSo(cp1, 'mount --bind /dev/null /usr/bin/python3', 'umount /usr/bin/python3', () =>
    refused(t, sshOptions(cp1), 'missing-program', /no python3 on ops@cp1/),
  );
});

sshTest("csh, a talkative login, a strict umask and the user's ssh settings change nothing", async (t, cp1) => {
  await cp1.writeFile('/home/ops/.tcshrc', 'umask 077\nprintf \'Welcome\\n{"id":1} and no newline\'\n');
  await cp1.writeFile('/etc/environment', 'export https_proxy="http://proxy.test:3128" # ours\nOTHER=1\n');
  await cp1.sh("sed -i '/^ops:/s|/bin/bash|/opt/bin/tcsh|' /etc/passwd");
  const settings = ['RequestTTY=force', 'RemoteCommand=tmux', 'ControlMaster=auto', 'ControlPersist=60'];
  const controlPath = `ControlPath=${cp1.rootDirectory}/tmp/c`;
  const { ssh, sshArguments } = sshOptions(cp1);
  await cp1.writeFile('/tmp/config', [`Include ${sshArguments[1]}`, ...settings, controlPath].join('\n'));

  await using host = await connectHost({ ssh, sshArguments: ['-F', `${cp1.rootDirectory}/tmp/config`] });
  t.is(host.name, 'cp1');
  t.like(await host.facts(), { isRoot: true, env: { https_proxy: 'http://proxy.test:3128', OTHER: undefined } });
  await host.makeDirectory('/srv/a/b', 0o750);
  t.is(await cp1.sh('stat -c "%a %U" /srv/a /srv/a/b'), '755 root\n750 root\n');
  t.like(await host.exec({ command: 'kubelet', args: ['--version'] }), { code: 0 });
  t.false(await cp1.exists('/tmp/c'));
});

sshTest(
  'a dropped connection and a machine that is off are reported, and sshd is back after a boot',
  async (t, cp1) => {
    await using dropped = await connectHost(sshOptions(cp1));
    const restarting = dropped
      .exec({ command: 'systemctl', args: ['stop', 'sshd'] })
      .then(() => dropped.exec({ command: 'sleep', args: ['60'] }));
    t.like(await t.throwsAsync(restarting, { message: /^The connection to ops@cp1 was lost/ }), {
      code: 'host-unreachable',
      host: 'cp1',
    });
    await cp1.powerOff();
    await refused(t, { ...sshOptions(cp1), timeout: 500 }, 'host-unreachable', /got no answer|Cannot reach/);
    await cp1.powerOn();
    await using host = await eventually(() => connectHost(sshOptions(cp1)), { what: 'sshd', interval: 100 });
    t.like(await host.facts(), { hostname: 'cp1', isRoot: true });
  },
);
