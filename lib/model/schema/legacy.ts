import * as z from 'zod/mini';
import { argMap, duration, header, KUBEADM_GROUP, pullPolicy, section, texts, volumes } from './fields.js';
import {
  clusterBasics,
  discoveryBasics,
  externalEtcd,
  image,
  initBasics,
  joinBasics,
  localEtcd,
  phaseChoices,
  registrationBasics,
} from './v1beta4.js';

export type LegacyVersion = 'v1beta3' | 'v1beta2';

/** The documents of an older version of kubeadm's API, built only when a file uses it. */
export function legacySchemas(version: LegacyVersion): Record<'cluster' | 'init' | 'join', z.ZodMiniObject> {
  const apiVersion = `${KUBEADM_GROUP}/${version}`;
  const oldest = version === 'v1beta2';
  const component = { extraArgs: argMap, extraVolumes: volumes };
  const registration = { ...registrationBasics, kubeletExtraArgs: argMap };
  const newNode = oldest
    ? { nodeRegistration: section(registration) }
    : { nodeRegistration: section({ ...registration, imagePullPolicy: pullPolicy }), ...phaseChoices };
  return {
    cluster: z.strictObject({
      ...header(apiVersion, 'ClusterConfiguration'),
      ...clusterBasics,
      etcd: section({ local: section({ ...localEtcd, extraArgs: argMap }), external: section(externalEtcd) }),
      apiServer: section({ ...component, certSANs: texts, timeoutForControlPlane: duration }),
      controllerManager: section(component),
      scheduler: section(component),
      // kube-dns and hyperkube are gone, so only the values that do without them can be carried over.
      dns: section({ ...image, ...(oldest && { type: z.optional(z.literal('CoreDNS')) }) }),
      ...(oldest && { useHyperKubeImage: z.optional(z.literal(false)) }),
    }),
    init: z.strictObject({ ...header(apiVersion, 'InitConfiguration'), ...initBasics, ...newNode }),
    join: z.strictObject({
      ...header(apiVersion, 'JoinConfiguration'),
      ...joinBasics,
      ...newNode,
      discovery: section({ ...discoveryBasics, timeout: duration }),
    }),
  };
}
