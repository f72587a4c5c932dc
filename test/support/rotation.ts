// Clients that must not notice a rotation, and what a test reads afterwards.

import { setTimeout } from 'node:timers/promises';
import { eventually, type TestHost, WORKLOAD_IMAGE } from '../hosts/index.js';
import { etcdctl } from './control-planes.js';
import { cluster, FILE } from './whole-cluster.js';

const ACCOUNT = '/var/run/secrets/kubernetes.io/serviceaccount';

/** Runs `tkadm cluster rotate`, which must succeed. */
export async function rotate(t, desk: TestHost, args: string) {
  t.timeout(900_000);
  const outcome = await cluster(desk, `rotate ${args} --yes`);
  t.log(`rotate ${args}: ${outcome.seconds.toFixed(0)} s`);
  if (outcome.code !== 0) throw new Error(`rotate ${args} failed:\n${outcome.stdout}${outcome.stderr}`);
  return outcome;
}

/** Kills `tkadm cluster rotate` so many milliseconds after it has printed a text. */
export async function killRotation(t, desk: TestHost, args: string, text: string, delay: number): Promise<void> {
  t.timeout(900_000);
  const running = desk.spawn(['tkadm', 'cluster', 'rotate', ...args.split(' '), '--yes', `--config=${FILE}`], {
    timeout: 900_000,
  });
  const isThere = await running.waitForOutput(text).then(
    () => true,
    () => false,
  );
  if (isThere) await setTimeout(delay).then(() => running.kill('SIGKILL'));
  const { code, stdout, stderr } = await running.result;
  t.log(`Killed ${delay} ms after "${text}", at ${stdout.trim().split('\n').at(-1)}`);
  if (code !== 137) throw new Error(`rotate ${args} was not killed:\n${stdout}${stderr}`);
}

/**
 * Starts a pod that reads its CA once, and calls the API twice a second. As client-go does, it tries again when a server
 * has just gone away. What it returns gives the calls so far that worked, and the errors of the others.
 */
export async function startCaller(controlPlane: TestHost, node: TestHost) {
  const script = `cp ${ACCOUNT}/ca.crt /host/tmp/caller-ca.crt
while sleep 0.5; do
  for try in 1 2 3 4 5 6; do
    said=$(chroot /host curl -sSf -m 10 -o /dev/null --cacert /tmp/caller-ca.crt -H "Authorization: Bearer $(cat ${ACCOUNT}/token)" https://$KUBERNETES_SERVICE_HOST/api 2>&1) && said=ok
    case "$said" in *'(7)'*|*'(28)'*|*'(52)'*|*'(56)'*|*'(16)'*|*'(92)'*|*SYSCALL*|*'reset by peer'*) sleep 0.5 ;; *) break ;; esac
  done
  echo $said >>/host/tmp/caller.log
done`;
  const container = {
    name: 'main',
    image: WORKLOAD_IMAGE,
    command: ['sh', '-c', script],
    securityContext: { runAsUser: 0 },
  };
  await controlPlane.apply({
    apiVersion: 'v1',
    kind: 'Pod',
    metadata: { name: 'caller' },
    spec: {
      nodeName: node.name,
      restartPolicy: 'Never',
      containers: [{ ...container, volumeMounts: [{ name: 'host', mountPath: '/host' }] }],
      volumes: [{ name: 'host', hostPath: { path: '/' } }],
    },
  });
  await eventually(() => node.sh('grep ok /tmp/caller.log'), { what: "the pod's first call" });
  await node.sh(': >/tmp/caller.log');
  return async () => {
    const lines = (await node.readFile('/tmp/caller.log')).trim().split('\n');
    return { worked: lines.filter((line) => line === 'ok').length, errors: lines.filter((line) => line !== 'ok') };
  };
}

/** Creates a ConfigMap twice a second with /root/writer.conf. What it returns ends that, and gives the names that were acknowledged. */
export function startWriter(desk: TestHost) {
  const [written, errors]: string[][] = [[], []];
  let [isOver, longestGap] = [false, 0];
  const writing = (async () => {
    for (let [number, last] = [0, Date.now()]; !isOver; number++, await setTimeout(500)) {
      const { code, stderr } = await desk.exec([
        'kubectl',
        '--kubeconfig=/root/writer.conf',
        '--request-timeout=10s',
        'create',
        'configmap',
        `write-${number}`,
      ]);
      if (code !== 0) errors.push(stderr.trim());
      else written.push(`configmap/write-${number}`);
      longestGap = Math.max(longestGap, Date.now() - last);
      if (code === 0) last = Date.now();
    }
  })();
  return async () => {
    isOver = true;
    await writing;
    return { written, errors, longestGap };
  };
}

/** How the values under a prefix are stored now: `plain`, or the provider and the name of the key. */
export async function storedAs(controlPlane: TestHost, prefix: string): Promise<string[]> {
  const { kvs } = JSON.parse(await etcdctl(controlPlane, 'get', '--prefix', prefix, '-w', 'json'));
  const ways = kvs.map(({ value }) => /^k8s:enc:(\w+):v1:([^:]+):/.exec(atob(value))?.slice(1).join(' ') ?? 'plain');
  return [...new Set<string>(ways)].sort();
}

/** The files that decide whom a node trusts, and what it signs and encrypts with. */
export function sharedKeysOn(host: TestHost): Promise<string> {
  return host.sh(
    "cd /etc/kubernetes; find pki tkadm -name '*ca.*' -o -name 'ca-cross.*' -o -name 'sa.*' -o -name 'encryption.*' -o -name 'r*s-due.json' -o -name 'rotation.json' | sort | xargs sha256sum",
  );
}
