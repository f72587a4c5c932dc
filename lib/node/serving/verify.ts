// Whether the kubelets show certificates from the cluster's CA, as the API server would find when it calls them.

import type { V1Node } from '@kubernetes/client-node';
import { joinHostPort } from '../../base/addresses/address.js';
import { inPool } from '../../base/effects/pool.js';
import { messageOf } from '../../base/errors/error.js';
import { withDeadline } from '../../base/time/retry.js';
import type { PhaseContext } from '../../engine/phase.js';
import { baseOf, CLUSTER_CA } from '../../model/catalogs/certificates.js';
import { argValue } from '../../model/config/derived.js';
import { NODES } from '../../model/objects/refs.js';
import { dial } from '../../ports/net/dial.js';

const AT_ONCE = 16;
const ANSWER_WITHIN = 3_000;

/** What is wrong with the first kubelet that has no such certificate. Call it on a control plane. */
export async function unverifiedKubelet(
  context: Pick<PhaseContext, 'config' | 'host' | 'cluster' | 'signal'>,
): Promise<string | undefined> {
  const { config, host, cluster, signal } = context;
  const tls = { ca: await host.readText(`${baseOf(CLUSTER_CA, config.cluster)}.crt`) };
  const preferred = argValue(config.cluster.apiServer.extraArgs, 'kubelet-preferred-address-types');
  const types = (preferred ?? 'InternalIP,ExternalIP,Hostname').split(',');
  const kubelets: { name?: string; endpoint: string }[] = [];
  for await (const { metadata, status } of cluster.each<V1Node>(NODES)) {
    const [first] = types.flatMap((type) => status?.addresses?.filter((one) => one.type === type) ?? []);
    const port = status?.daemonEndpoints?.kubeletEndpoint?.Port || 10250;
    kubelets.push({ name: metadata?.name, endpoint: joinHostPort(first?.address ?? `${metadata?.name}`, port) });
  }
  let obstacle: string | undefined;
  await inPool(AT_ONCE, kubelets, async ({ name, endpoint }) => {
    if (obstacle) return;
    await withDeadline(signal, ANSWER_WITHIN, (soon) =>
      dial(host.connect, { url: new URL(`https://${endpoint}`), tls }, soon),
    ).then(
      (socket) => socket.destroy(),
      (error: unknown) => {
        obstacle ??= `the kubelet of ${name} shows no certificate from the cluster's CA (${messageOf(error)})`;
      },
    );
  });
  signal.throwIfAborted();
  return obstacle;
}
