// The CAs in the cluster's own objects.

import type { KubernetesObject, V1ConfigMap } from '@kubernetes/client-node';
import { coreDnsDeployment } from '../../../model/addons/coredns.js';
import { kubeProxyDaemonSet } from '../../../model/addons/kube-proxy.js';
import { clusterInfo } from '../../../model/bootstrap/cluster-info.js';
import { KUBECONFIGS } from '../../../model/catalogs/kubeconfigs.js';
import { embeddedCertificate, fromBase64 } from '../../../model/kubeconfig/client.js';
import { configMapRef, refOf } from '../../../model/objects/refs.js';
import { KUBERNETES_DIRECTORY, kubeconfigPath, OWN_KUBECONFIGS_DIRECTORY } from '../../../model/paths.js';
import { caPins } from '../../../model/pki/pins.js';
import { hasReached, sidesOf } from '../../../model/rotation/rotation.js';
import { amendTrust, successionsOf } from '../../../model/rotation/trust.js';
import { publishedEntry } from '../../../node/stored/cluster-info.js';
import { readTokens } from '../../../node/stored/tokens.js';
import { readStored } from '../../../ports/files/kubeconfigs.js';
import { type Leftover, OLD_COPIES, type RotatingCluster } from '../procedure.js';

/** Extension API servers, the controller manager and the scheduler take their client CAs from it. */
const EXTENSION_TRUST = configMapRef('extension-apiserver-authentication');
const ROOT_CA = 'kube-root-ca.crt';
const RESTART_MARK = 'tkadm/rotation';

export async function publishTrust(context: RotatingCluster): Promise<void> {
  const { cluster, rotation } = context;
  const entry = await publishedEntry(context);
  const published = fromBase64(entry?.['certificate-authority-data'] ?? '');
  const trust = amendTrust(published, rotation, 'cluster-info');
  if (entry && trust !== published) {
    const amended = { ...entry, 'certificate-authority-data': Buffer.from(trust).toString('base64') };
    await cluster.ensure(clusterInfo(amended, await readTokens(cluster)));
  }
  // The API servers add their CAs to it, and take none out until it expires.
  if (await cluster.get(EXTENSION_TRUST))
    await cluster.update<V1ConfigMap>(EXTENSION_TRUST, ({ data = {} }) => {
      const lists = Object.entries(data).filter(([key]) => key.endsWith('client-ca-file'));
      return { data: Object.fromEntries(lists.map(([key, pem]) => [key, amendTrust(pem, rotation, key)])) };
    });
  await waitForRootCas(context);
  if (hasReached(rotation, 'servers')) await restartAddons(context);
}

/** Each new pod gets its CAs from there. The controller manager leaves out a namespace that is being deleted. */
function waitForRootCas({ config, host, cluster, rotation }: RotatingCluster): Promise<void> {
  return host.waitFor({
    what: `${ROOT_CA} to have the right CAs in every namespace`,
    timeout: config.node.timeouts.upgradeManifests,
    interval: 1_000,
    hint: 'The controller manager writes it. Check that one runs, and that no webhook refuses ConfigMaps.',
    async check(): Promise<true | string> {
      const isRight = new Map<string, boolean>();
      const query = { apiVersion: 'v1', kind: 'ConfigMap', fieldSelector: `metadata.name=${ROOT_CA}` };
      for await (const { metadata, data: { 'ca.crt': pem = '' } = {} } of cluster.each<V1ConfigMap>(query)) {
        if (!isRight.has(pem)) isRight.set(pem, amendTrust(pem, rotation, ROOT_CA) === pem);
        if (isRight.get(pem)) continue;
        const namespace = await cluster.get({ apiVersion: 'v1', kind: 'Namespace', name: `${metadata?.namespace}` });
        if (namespace && !namespace.metadata?.deletionTimestamp)
          return `the one in ${metadata?.namespace} does not yet`;
      }
      return true;
    },
  });
}

/** They read their CAs once. Their controllers replace the pods one at a time, and a mark that is there already restarts nothing. */
async function restartAddons({ config, cluster, rotation }: RotatingCluster): Promise<void> {
  const annotations = { [RESTART_MARK]: `${rotation.begunAt} ${hasReached(rotation, 'drop') ? 'ended' : 'begun'}` };
  for (const workload of [kubeProxyDaemonSet(config.cluster, []), coreDnsDeployment(config.cluster)]) {
    if (await cluster.get(refOf(workload)))
      await cluster.update(refOf(workload), () => ({ spec: { template: { metadata: { annotations } } } }));
  }
}

export async function leftoversOf(context: RotatingCluster): Promise<Leftover[]> {
  const [pin] = caPins(sidesOf(context.rotation).wanted['ca.crt'] ?? '');
  // A dry run's new CA is thrown away.
  const isImagined = context.dryRun && !hasReached(context.rotation, 'drop');
  const pods = await earlierPods(context);
  const restart =
    'Pods that started earlier keep working, but still trust the old CA. Restart those that call the API or serve an extension of it.';
  return [
    {
      kind: 'kubeconfigs',
      message:
        'Every copy of admin.conf, and every other client certificate from the old CAs, stops working. `tkadm cluster kubeconfig` prints the new admin.conf, unless you have revoked its rights. Make the others again with `tkadm kubeconfig user`.',
      names: await otherKubeconfigs(context),
    },
    { kind: 'pins', message: `Join commands and configs need the new pin${isImagined ? '' : `, ${pin}`}.` },
    ...OLD_COPIES,
    ...(pods.length > 0 ? [{ kind: 'pods', message: restart, names: pods }] : []),
  ];
}

/** Those on this control plane that tkadm does not renew. */
async function otherKubeconfigs({ config, host, rotation }: RotatingCluster): Promise<string[]> {
  const paths = ['/root/.kube/config'];
  for (const folder of [KUBERNETES_DIRECTORY, OWN_KUBECONFIGS_DIRECTORY])
    paths.push(
      ...((await host.list(folder)) ?? []).filter((name) => name.endsWith('.conf')).map((name) => `${folder}/${name}`),
    );
  const retired = successionsOf(rotation).map(({ retired }) => retired.publicKey);
  const found: string[] = [];
  for (const path of paths.filter((path) => !KUBECONFIGS.some(({ name }) => kubeconfigPath(name) === path))) {
    const chain = await readStored(host, path)
      .then((stored) => stored && embeddedCertificate(stored))
      .catch(() => undefined);
    if (retired.some((key) => chain?.[0].verify(key))) found.push(`${config.node.name}:${path}`);
  }
  return found;
}

/** Every pod that starts before the old CA is dropped trusts that one. */
async function earlierPods({ cluster, rotation }: RotatingCluster): Promise<string[]> {
  const isRestarted = ({
    namespace,
    labels = {},
    annotations = {},
  }: NonNullable<KubernetesObject['metadata']>): boolean =>
    'kubernetes.io/config.mirror' in annotations ||
    (namespace === 'kube-system' && ['kube-proxy', 'kube-dns'].includes(labels['k8s-app'] ?? ''));
  const until = Date.parse(rotation.times.drop ?? '') || Number.POSITIVE_INFINITY;
  const names: string[] = [];
  const query = { apiVersion: 'v1', kind: 'Pod', fieldSelector: 'status.phase=Running', isMetadataOnly: true };
  for await (const { metadata = {} } of cluster.each(query)) {
    if (!isRestarted(metadata) && new Date(metadata.creationTimestamp ?? 0).getTime() < until)
      names.push(`${metadata.namespace}/${metadata.name}`);
  }
  return names;
}
