import test from 'ava';
import { imaginarySystem } from './support.js';

const OWN_SYSCTLS = '/etc/sysctl.d/99-tkadm.conf';
const LOADED = { '/proc/filesystems': 'nodev\toverlay\n', '/proc/sys/net/bridge/bridge-nf-call-iptables': '1\n' };
const SWAP_ON = { '/proc/swaps': 'Filename Type\n/swapfile file\n' };

test('only modules that are missing are loaded, and only those that no file lists are added', async (t) => {
  const files = {
    '/proc/filesystems': 'nodev\toverlay\n',
    '/etc/modules-load.d/k8s.conf': '#overlay\nbr-netfilter\r\n',
  };
  const { runPhase } = await imaginarySystem({ files, programs: ['modprobe'] });
  const { changed, diff } = await runPhase('modules', { dryRun: true });
  t.deepEqual(changed, ['/usr/bin/modprobe br_netfilter', '/etc/modules-load.d/tkadm.conf']);
  t.regex(diff, /@@\n\+overlay\n$/);
});

test('a module that modprobe only pretends to load, or that a boot would not load, is an error', async (t) => {
  const pretending = await imaginarySystem({ programs: ['modprobe'] });
  await t.throwsAsync(pretending.runPhase('modules'), { message: /module overlay: modprobe did not load it/ });
  const files = { ...LOADED, '/etc/modprobe.d/cis.conf': 'blacklist overlay\n' };
  const blacklisting = await imaginarySystem({ files, programs: ['modprobe'] });
  await t.throwsAsync(blacklisting.runPhase('modules'), { message: /cis.conf blacklists the kernel module overlay/ });
});

test("a container leaves its machine's modules and swap alone", async (t) => {
  const answers = { 'systemd-detect-virt': '' };
  const { runPhase } = await imaginarySystem({ files: SWAP_ON, programs: ['modprobe'], answers });
  for (const phase of ['modules', 'swap']) {
    const { changed, warnings } = await runPhase(phase);
    t.deepEqual(changed, []);
    t.regex(warnings.join(), /not loaded|Swap is on/);
  }
});

test('sysctls that other files already set are left to them', async (t) => {
  const text = 'net/ipv4/ip_forward=1\r\n-net.bridge.bridge-nf-call-ip*tables\t=  1\r\n';
  const { runPhase } = await imaginarySystem({ files: { ...LOADED, '/usr/lib/sysctl.d/k8s.conf': text } });
  t.like(await runPhase('sysctl'), { changed: [], warnings: [] });
});

test('a later file that turns forwarding off is outranked, and the line in sysctl.conf is commented out', async (t) => {
  const { host, runPhase } = await imaginarySystem({
    files: {
      '/proc/sys/net/ipv4/ip_forward': '1\n',
      '/usr/lib/sysctl.d/zz.conf': 'net.ipv4.conf.all.forwarding = 0\n',
      '/etc/sysctl.conf': 'vm.swappiness=0\nnet.ipv4.ip_forward=0\n',
    },
  });
  t.deepEqual((await runPhase('sysctl')).changed, ['/etc/sysctl.conf', '/etc/sysctl.d/zz.tkadm.conf']);
  t.is(await host.readText('/etc/sysctl.conf'), 'vm.swappiness=0\n#net.ipv4.ip_forward=0\n');
  t.deepEqual((await runPhase('sysctl')).changed, []);
});

test('IPv6 is forwarded only where it is used, and routes from routers are kept first', async (t) => {
  const files = {
    '/proc/net/ipv6_route': '00 00 00 00 fe80 00000400 00000001 00000000 00450003  eth0.7\n',
    '/proc/sys/net/ipv6/conf/eth0.7/accept_ra': '1\n',
    '/proc/sys/net/ipv6/conf/all/forwarding': '0\n',
  };
  const { host, runPhase } = await imaginarySystem({ files });
  t.deepEqual((await runPhase('sysctl')).changed, [OWN_SYSCTLS]);
  const wanted = [
    OWN_SYSCTLS,
    'sh -c echo 2 >/proc/sys/net/ipv6/conf/eth0.7/accept_ra',
    'sh -c echo 1 >/proc/sys/net/ipv6/conf/all/forwarding',
  ];
  const config = { cluster: { networking: { podSubnet: '10.244.0.0/16,fd00:1::/56' } } };
  t.deepEqual((await runPhase('sysctl', { config })).changed, wanted);
  t.regex((await host.readText(OWN_SYSCTLS)) ?? '', /^net.ipv6.conf.eth0\/7.accept_ra = 2\n/);
  t.deepEqual((await runPhase('sysctl')).changed, []);

  const facts = { interfaces: { lo: ['127.0.0.1/8'], eth0: ['2001:db8::5/64', 'fe80::1/64'] } };
  t.deepEqual((await (await imaginarySystem({ files, facts })).runPhase('sysctl')).changed, wanted);
});

test('swap goes from fstab, units and services before it is turned off, and other bytes stay', async (t) => {
  const fstab = (mark: string) =>
    Buffer.from(`# caf\xe9\nUUID=1 /swap ext4 defaults\n${mark} /f\tnone\tswap\r\n/g none swap noauto\n`, 'latin1');
  const answers = { 'systemctl list-unit-files': 'swap.target static -\nzramswap.service enabled enabled\n' };
  const { host, runPhase } = await imaginarySystem({ files: { ...SWAP_ON, '/etc/fstab': fstab('') }, answers });
  t.deepEqual((await runPhase('swap')).changed, [
    'systemctl mask swap.target',
    'systemctl disable --now zramswap.service',
    '/etc/fstab',
    'systemctl daemon-reload',
    'swapoff --all',
  ]);
  t.deepEqual(await host.readFile('/etc/fstab'), fstab('#'));
});

test('swap stays if the config, a patch, a flag or the node itself allows it', async (t) => {
  const changesSwap = async (files, config = {}) => {
    const { runPhase } = await imaginarySystem({ files: { ...SWAP_ON, ...files } });
    return (await runPhase('swap', { config })).changed.length > 0;
  };
  const allows = 'failSwapOn: false\n';
  t.false(await changesSwap({}, { kubelet: { failSwapOn: false } }));
  t.false(await changesSwap({ '/p/kubeletconfiguration.yaml': allows }, { join: { patches: { directory: '/p' } } }));
  t.false(await changesSwap({ '/etc/default/kubelet': 'KUBELET_EXTRA_ARGS="--fail-swap-on=false"\n' }));
  t.false(await changesSwap({ '/etc/kubernetes/kubelet.conf': '', '/var/lib/kubelet/config.yaml': allows }));
  const unit = '[Service]\nExecStart=/usr/bin/kubelet --fail-swap-on=false\n';
  t.false(await changesSwap({ '/usr/lib/systemd/system/kubelet.service': unit }));
  t.true(await changesSwap({ '/etc/default/kubelet': '#KUBELET_EXTRA_ARGS=--fail-swap-on=false\n' }));
  t.true(await changesSwap({ '/var/lib/kubelet/config.yaml': allows }));
});

test('each package manager is asked for its own names', async (t) => {
  const commands = async (manager: string) =>
    (await (await imaginarySystem({ programs: [manager] })).runPhase('cni')).changed.join('\n');
  t.regex(await commands('apt-get'), /^apt-get update\n.* apt-get install -y .* containernetworking-plugins\n/);
  t.regex(await commands('dnf'), /^dnf install -y containernetworking-plugins\n/);
  t.regex(await commands('zypper'), /^zypper --non-interactive install .* cni-plugins\n/);
  await t.throwsAsync(commands('pacman'), { code: 'missing-program', message: /no apt-get, dnf or zypper/ });
});

test('a package manager that is at work is waited for, and a dead repository is passed over', async (t) => {
  const install = [new Error('E: Could not get lock /var/lib/dpkg/lock-frontend'), ''];
  const answers = { 'apt-get update': new Error('E: no Release file'), env: () => install.shift() ?? '' };
  const { changed, warnings } = await (await imaginarySystem({ programs: ['apt-get'], answers })).runPhase('tools');
  t.regex(changed.join('\n'), /^env .* iptables mount$/);
  t.regex(warnings.join('\n'), /no Release file\nAnother package manager/);
});
