import { posix } from 'node:path';
import { isDeepStrictEqual } from 'node:util';
import { valueAt } from '../lib/base/yaml/value.js';
import { dnsServiceIp } from '../lib/model/config/derived.js';
import type { ResolvedConfig } from '../lib/model/config/resolved.js';
import { MANIFESTS_DIRECTORY } from '../lib/model/paths.js';
import type { KubeletConfiguration } from '../lib/model/schema/generated/kubelet.js';
import { type ComponentConfig, defineComponentConfig, type FetchOptions, type FetchResult } from './handler.js';

function defaults({ cluster }: ResolvedConfig): KubeletConfiguration {
  return {
    authentication: {
      anonymous: { enabled: false },
      webhook: { enabled: true },
      x509: { clientCAFile: posix.join(cluster.certificatesDir, 'ca.crt') },
    },
    authorization: { mode: 'Webhook' },
    cgroupDriver: 'systemd',
    clusterDNS: [dnsServiceIp(cluster)],
    clusterDomain: cluster.networking.dnsDomain,
    healthzBindAddress: '127.0.0.1',
    healthzPort: 10248,
    rotateCertificates: true,
    staticPodPath: MANIFESTS_DIRECTORY,
  };
}

/** The kubelet's configuration, which every cluster must have. */
export const kubeletConfig: ComponentConfig<KubeletConfiguration<never>> = defineComponentConfig({
  name: 'kubelet',
  apiVersion: 'kubelet.config.k8s.io/v1beta1',
  kind: 'KubeletConfiguration',
  configMapName: 'kubelet-config',
  key: 'kubelet',
  optional: false,
  remedy: 'tkadm init phase upload-config kubelet --config FILE',
  // As in kubeadm, rotation cannot be turned off here: the node would drop out when its certificate expires.
  given: ({ given }) => given.kubelet && { ...given.kubelet, rotateCertificates: true },
  defaults,
});

/** Reads the kubelet's configuration from the cluster. Not having it is an error. */
export async function fetchKubeletConfig(
  options?: FetchOptions,
): Promise<Extract<FetchResult<KubeletConfiguration<never>>, { status: 'found' }>> {
  return (await kubeletConfig.fetch(options)) as Extract<FetchResult<KubeletConfiguration<never>>, { status: 'found' }>;
}

const RELIED_ON = [
  'authentication.anonymous.enabled',
  'authentication.webhook.enabled',
  'authentication.x509.clientCAFile',
  'authorization.mode',
  'clusterDNS',
  'clusterDomain',
  'staticPodPath',
] as const;

/** The fields that the rest of the cluster relies on, where the user has chosen something else. */
export function unusualKubeletFields(config: ResolvedConfig): { readonly field: string; readonly usual: unknown }[] {
  const [chosen, usual] = [kubeletConfig.resolve(config), defaults(config)];
  return RELIED_ON.map((field) => ({ field, usual: valueAt(usual, field.split('.')) })).filter(
    ({ field, usual }) => !isDeepStrictEqual(valueAt(chosen, field.split('.')), usual),
  );
}
