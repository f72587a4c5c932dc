import { installPodNetwork, joinArguments, reachServiceByName } from '../hosts/cluster.js';
import { runc } from '../hosts/container.js';
import type { TestHost } from '../hosts/host.js';
import { Lab } from '../hosts/lab.js';
import { KUBERNETES_VERSION } from '../hosts/support.js';

const KUBECTL = ['kubectl', '--kubeconfig=/etc/kubernetes/admin.conf'];

/** Runs a command on a host as if it were typed there, and returns its stdout. */
async function show(host: TestHost, argv: string[]): Promise<string> {
  console.log(`\n${host.name}# ${argv.join(' ')}`);
  const command = host.spawn(argv);
  command.stdout.pipe(process.stdout);
  command.stderr.pipe(process.stderr);
  const { code, stdout } = await command.result;
  if (code !== 0) throw new Error(`The demo stopped: ${argv[0]} exited with ${code} on ${host.name}.`);
  return stdout;
}

async function buildCluster(lab: Lab): Promise<TestHost> {
  console.log('Booting two throw-away hosts, cp1 and w1. The first time, their images are built too.');
  const { cp1, w1 } = await lab.up({ cp1: 11, w1: 21 });
  const flags = ['--kubernetes-version', `v${KUBERNETES_VERSION}`, '--pod-network-cidr', '10.244.0.0/16'];
  const printed = await show(cp1, ['tkadm', 'init', ...flags]);
  await show(w1, ['tkadm', ...joinArguments(printed)]);

  console.log('\nInstalling a pod network.');
  await installPodNetwork(cp1, [cp1, w1]);
  await show(cp1, [...KUBECTL, 'get', 'nodes']);

  console.log('\nA pod on w1 asks for a Service on cp1 by its name.');
  const { url, answer } = await reachServiceByName(cp1, { from: w1 });
  console.log(`${url} answered: ${answer}`);
  return cp1;
}

/** Makes a two-node cluster with tkadm on test hosts, shows that it works, and removes it unless told to keep it. */
export async function showCluster({ keep }: { keep: boolean }): Promise<void> {
  const lab = await Lab.open();
  const controlPlane = await buildCluster(lab).catch(async (error: unknown) => {
    await lab.close();
    throw error;
  });
  if (!keep) {
    await lab.close();
    console.log('\nThe cluster is removed. To keep it next time: npm run demo -- --keep');
    return;
  }
  await lab.keep();
  console.log(`
The cluster is still running. Its network is closed, so kubectl runs on the control plane. As root:

  alias kubectl='${runc('exec', controlPlane.name, ...KUBECTL).join(' ')}'
  kubectl get pods --all-namespaces

A shell there:  ${runc('exec', '--tty', controlPlane.name, 'bash').join(' ')}
To remove it:   npm run demo -- --remove`);
}
