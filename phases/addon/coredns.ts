import type { KubernetesObject, V1Deployment, V1Service } from '@kubernetes/client-node';
import { together } from '../../lib/base/effects/together.js';
import type { PhaseContext } from '../../lib/engine/phase.js';
import { coreDnsConfigMap, coreDnsDeployment, coreDnsRbac, coreDnsService } from '../../lib/model/addons/coredns.js';
import { refOf } from '../../lib/model/objects/refs.js';
import { applyPatches } from '../../lib/model/patches/apply.js';
import { readPatches } from '../../lib/ports/files/patches.js';
import { ensureObjects } from '../in-use.js';

type Inputs = Pick<PhaseContext, 'config' | 'host' | 'report'>;

async function patchedDeployment({ config, host, report }: Inputs, replicas?: number): Promise<V1Deployment> {
  const patches = await readPatches(host, config, report);
  return applyPatches('corednsdeployment', coreDnsDeployment(config.cluster, replicas), patches);
}

/** What the phase gives a new cluster. It asks no cluster. */
export async function coreDnsObjects(inputs: Inputs): Promise<KubernetesObject[]> {
  const { cluster } = inputs.config;
  return [await patchedDeployment(inputs), coreDnsConfigMap(cluster), coreDnsService(cluster), ...coreDnsRbac()];
}

/** Makes CoreDNS's objects. */
export async function installCoreDns(context: PhaseContext): Promise<void> {
  const { config, cluster } = context;
  const service = coreDnsService(config.cluster);
  const [liveDeployment, liveService] = await together([
    cluster.get<V1Deployment>(refOf(coreDnsDeployment(config.cluster))),
    cluster.get<V1Service>(refOf(service)),
  ]);
  const deployment = await patchedDeployment(context, liveDeployment?.spec?.replicas);
  const clusterIP = liveService?.spec?.clusterIP ?? service.spec?.clusterIP;
  await together([
    cluster.ensure(coreDnsConfigMap(config.cluster), { policy: 'create' }),
    ensureObjects(context, [{ ...service, spec: { ...service.spec, clusterIP } } as V1Service, ...coreDnsRbac()]),
  ]);
  // Last, so that its pods do not back off for want of the others.
  await ensureObjects(context, [deployment]);
}
