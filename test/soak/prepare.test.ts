import type { ExecutionContext } from 'ava';
import {
  eventually,
  installPodNetwork,
  joinArguments,
  KUBERNETES_VERSION,
  type Lab,
  machineTest,
  runCommand,
  scriptPod,
  startMirror,
  startRegistry,
  type TestHost,
  type VirtualMachine,
} from '../hosts/index.js';
import { machineFiles } from '../hosts/install/machine-disks.js';
import { checkEditsWith, FOR_CONTAINERD_2 } from '../support/containerd-configs.js';
import { scratchFolder } from '../support/scratch.js';

const CONFIG = '/etc/containerd/config.toml';
const KUBELET_CONFIGURATION = 'apiVersion: kubelet.config.k8s.io/v1beta1\nkind: KubeletConfiguration\n';

async function controlPlaneFor(lab: Lab, disk: 'packaged' | 'empty') {
  const { cp1 } = await lab.up({ cp1: 11 });
  const machine = lab.upMachine('vm', 21, { disk });
  const flags = [`--kubernetes-version=v${KUBERNETES_VERSION}`, '--pod-network-cidr=10.244.0.0/16'];
  const [printed, vm] = await Promise.all([cp1.tkadm('init', ...flags, '--skip-phases=addon/coredns'), machine]);
  await (await startRegistry(cp1)).serve(vm);
  return { cp1, vm, join: joinArguments(printed) };
}

/** The test network has no registry.k8s.io, so containerd must read the hosts.toml that names the test registry. */
async function useTestRegistry(vm: VirtualMachine) {
  const config = await vm.run(['cat', CONFIG]);
  const plugin = /^version = 2/m.test(config) ? 'io.containerd.grpc.v1.cri' : 'io.containerd.cri.v1.images';
  await vm.writeFile(CONFIG, `${config}[plugins."${plugin}".registry]\nconfig_path = "/etc/containerd/certs.d"\n`);
  await vm.run(['systemctl', 'restart', 'containerd']);
}

/** Only a node that forwards packets lets another host reach its pod. */
async function reachPod(t: ExecutionContext, cp1: TestHost, vm: VirtualMachine, name: string) {
  await cp1.apply(scriptPod(name, vm, `echo ${name} >/dev/shm/index.html; exec httpd -f -p 8080 -h /dev/shm`));
  const fetchPage = async () => {
    const address = await cp1.kubectl('get', 'pod', name, '-o=jsonpath={.status.podIP}');
    return address && cp1.run(['timeout', '3', 'busybox', 'wget', '-qO-', `http://${address}:8080`]);
  };
  t.is(await eventually(fetchPage, { what: `the pod ${name}`, timeout: 240_000, interval: 2000 }), `${name}\n`);
}

async function runsPodsAcrossReboot(t: ExecutionContext, cp1: TestHost, vm: VirtualMachine, join: string[]) {
  const joined = await vm.exec(['tkadm', ...join]);
  t.like(joined, { code: 0, stderr: '' });
  await installPodNetwork(cp1, [vm]);
  await reachPod(t, cp1, vm, 'before');

  await vm.reboot();
  const started = () => vm.run(['systemctl', 'show', '--property=InvocationID', 'containerd']);
  const before = await started();
  t.deepEqual(JSON.parse(await vm.tkadm('prepare', '--yes', '-o=json')).changes, []);
  t.is(await started(), before);
  await reachPod(t, cp1, vm, 'after');
}

machineTest('a stock machine is prepared and joins, and runs pods before and after a reboot', async (t, lab) => {
  const { cp1, vm, join } = await controlPlaneFor(lab, 'packaged');
  t.regex(await vm.sh('containerd --version; stat -f -c %T /sys/fs/cgroup'), / v?2\.\d+.*\ncgroup2fs\n/);
  await useTestRegistry(vm);

  t.log(await vm.tkadm('prepare', '--yes'));
  t.deepEqual(JSON.parse(await vm.tkadm('prepare', '-o=json')).changes, []);
  await runsPodsAcrossReboot(t, cp1, vm, join);

  await vm.writeFile('/root/config.yaml', `${KUBELET_CONFIGURATION}cgroupDriver: cgroupfs\n`);
  const { stdout, stderr } = await vm.exec(['tkadm', 'prepare', '--yes', '--config=/root/config.yaml']);
  t.regex(stderr, /Pods run here with the systemd cgroup driver/);
  t.regex(stdout, /Nothing to change/);
});

machineTest('so is one with swap and without containerd or a kubelet, from mirrors', async (t, lab) => {
  const { cp1, vm, join } = await controlPlaneFor(lab, 'empty');
  const { aptSource, programs } = await startMirror(cp1);
  await vm.writeFile('/etc/apt/sources.list', aptSource);
  await vm.writeFile('/etc/sysctl.d/99-zz-hardening.conf', 'net.ipv4.ip_forward = 0\n');
  await vm.writeFile('/etc/systemd/system/unit.swap', '[Swap]\nWhat=/unit\n[Install]\nWantedBy=multi-user.target\n');
  await vm.sh(`
    for file in /swapfile /unit; do fallocate -l 32M $file; chmod 600 $file; mkswap -q $file; done
    echo '/swapfile none swap sw 0 0' >>/etc/fstab
    rm /etc/systemd/zram-generator.conf
    systemctl daemon-reload
    systemctl enable --no-reload unit.swap
    systemctl start unit.swap swapfile.swap dev-zram0.swap`);
  const swaps = async () => (await vm.sh('swapon --noheadings --show=NAME | sort')).match(/.+/g) ?? [];
  t.deepEqual(await swaps(), ['/dev/zram0', '/swapfile', '/unit']);
  t.is(await vm.sh('command -v containerd kubelet || true'), '');

  t.log(await vm.tkadm('prepare', '--yes', `--programs=${programs}`));
  await useTestRegistry(vm);
  await runsPodsAcrossReboot(t, cp1, vm, join);
  t.deepEqual(await swaps(), []);
});

machineTest('containerd 2 reads the edited configs as they are meant', async (t) => {
  const folder = await scratchFolder(t);
  await runCommand(['sh', '-c', 'dpkg -x "$0"/mirror/containerd_*.deb "$1"', await machineFiles(), folder]);
  await checkEditsWith(t, `${folder}/usr/bin/containerd`, FOR_CONTAINERD_2);
});
