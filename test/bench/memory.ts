// The peak memory of each command in the life of a cluster with ten times the usual SANs, patches and etcd data.

import { controlPlaneArguments, installPodNetwork, joinArguments } from '../hosts/cluster.js';
import { allFinished, succeeded } from '../hosts/command.js';
import type { TestHost } from '../hosts/host.js';
import type { Lab } from '../hosts/lab.js';
import { KUBERNETES_VERSION, PREVIOUS_KUBERNETES_VERSION } from '../hosts/support.js';
import { addUpgradeImages } from '../hosts/upgrade-images.js';
import { withPeakMemory } from '../support/peak-memory.js';

const SANS = 100;
const PATCHES_PER_TARGET = 10;
const ETCD_MEGABYTES = 300;
const TARGETS = ['etcd', 'kube-apiserver', 'kube-controller-manager', 'kube-scheduler'];

const FILL_ETCD = `pki=/etc/kubernetes/pki/etcd
for key in $(seq ${ETCD_MEGABYTES}); do
  head -c 750000 /dev/urandom | base64 -w0 |
    etcdctl --endpoints=https://localhost:2379 --cacert=$pki/ca.crt --cert=$pki/server.crt --key=$pki/server.key put /ballast/$key
done`;

function writeConfig(host: TestHost, version: string, extraSans: readonly string[] = []): Promise<void> {
  const certSANs = [...Array.from({ length: SANS }, (_, index) => `api-${index}.example.test`), ...extraSans];
  const cluster = {
    apiVersion: 'kubeadm.k8s.io/v1beta4',
    kind: 'ClusterConfiguration',
    kubernetesVersion: `v${version}`,
    controlPlaneEndpoint: `${host.ipv4}:6443`,
    networking: { podSubnet: '10.244.0.0/16' },
    apiServer: { certSANs },
  };
  return host.writeFile('/root/config.yaml', JSON.stringify(cluster));
}

async function prepare(host: TestHost): Promise<void> {
  await host.writeFile('/root/passphrase', 'correct horse');
  for (const target of TARGETS) {
    for (let index = 0; index < PATCHES_PER_TARGET; index++)
      await host.writeFile(`/root/patches/${target}${index}.yaml`, `metadata:\n  labels:\n    patch-${index}: "yes"\n`);
  }
}

/** Megabytes of resident memory, by command. */
export async function measureMemory(lab: Lab): Promise<Record<string, number>> {
  const peaks: Record<string, number> = {};
  async function measure(label: string, host: TestHost, args: readonly string[] = label.split(' ')): Promise<string> {
    const outcome = await withPeakMemory(host, args);
    peaks[label] = outcome.megabytes;
    return succeeded(outcome, `On ${host.name}, tkadm ${label}`).stdout;
  }
  const withFlags = (label: string, host: TestHost, ...flags: string[]): Promise<string> =>
    measure(label, host, [...label.split(' '), ...flags]);

  const { cp1 } = await lab.up({ cp1: 11 }, { version: PREVIOUS_KUBERNETES_VERSION });
  const { cp2, w1 } = await lab.up({ cp2: 12, w1: 21 });
  await allFinished([addUpgradeImages(cp1), ...[cp1, cp2, w1].map(prepare)]);
  const config = ['--config=/root/config.yaml'];
  const patches = '--patches=/root/patches';
  const archive = ['--file=/root/backup', '--passphrase-file=/root/passphrase'];

  await writeConfig(cp1, PREVIOUS_KUBERNETES_VERSION);
  await withFlags('init --dry-run', cp1, ...config, patches);
  await withFlags('init', cp1, ...config, patches);
  await installPodNetwork(cp1, [cp1]);
  await cp1.sh(FILL_ETCD);
  await withFlags('upgrade plan', cp1, `v${KUBERNETES_VERSION}`);
  await withFlags('upgrade apply', cp1, `v${KUBERNETES_VERSION}`, '--yes');
  await writeConfig(cp1, KUBERNETES_VERSION, ['one-more.example.test']);
  await withFlags('apply', cp1, ...config, '--yes');
  await measure('certs renew all --restart', cp1);
  await withFlags('backup', cp1, ...archive);
  await withFlags('reset', cp1, '--force');
  await cp1.use(KUBERNETES_VERSION, { only: 'programs' });
  await withFlags('restore', cp1, ...archive, '--yes');

  const key = (await cp1.tkadm('certs', 'certificate-key')).trim();
  await cp1.tkadm('init', 'phase', 'upload-certs', '--upload-certs', `--certificate-key=${key}`);
  const printed = await measure('token create --print-join-command', cp1);
  await measure('join', w1, joinArguments(printed));
  await measure('join --control-plane', cp2, [
    ...controlPlaneArguments(`${printed} --certificate-key ${key}`),
    patches,
  ]);
  await measure('etcd defrag', cp1);
  // It exits with 1 here, since two Nodes have no pod network.
  peaks.status = (await withPeakMemory(cp1, ['status'])).megabytes;
  return peaks;
}
