import { ipFamily } from '../lib/base/addresses/address.js';
import { releaseFor } from '../lib/base/versions/table.js';
import { dumpYaml } from '../lib/base/yaml/dump.js';
import { controlPlaneUrl } from '../lib/model/config/derived.js';
import type { ResolvedConfig } from '../lib/model/config/resolved.js';
import type { KubeProxyConfiguration } from '../lib/model/schema/generated/kube-proxy.js';
import { type ComponentConfig, defineComponentConfig, type FetchOptions, type FetchResult } from './handler.js';

const SERVICE_ACCOUNT = '/var/run/secrets/kubernetes.io/serviceaccount';

/** kube-proxy cannot reach the API through a Service, since it is what makes Services work. */
function inPodKubeconfig(server: string): string {
  const entries = dumpYaml({
    clusters: [{ name: 'default', cluster: { server, 'certificate-authority': `${SERVICE_ACCOUNT}/ca.crt` } }],
    users: [{ name: 'default', user: { tokenFile: `${SERVICE_ACCOUNT}/token` } }],
    contexts: [{ name: 'default', context: { cluster: 'default', namespace: 'default', user: 'default' } }],
    'current-context': 'default',
  });
  return `apiVersion: v1\nkind: Config\n${entries}`.trimEnd();
}

function defaultMode({ cluster }: ResolvedConfig): KubeProxyConfiguration {
  return { mode: releaseFor(cluster.kubernetesVersion).kubeProxyMode };
}

/** kube-proxy's configuration, which a cluster without that addon does not have. */
export const kubeProxyConfig: ComponentConfig<KubeProxyConfiguration<never>> = defineComponentConfig({
  name: 'kube-proxy',
  apiVersion: 'kubeproxy.config.k8s.io/v1alpha1',
  kind: 'KubeProxyConfiguration',
  configMapName: 'kube-proxy',
  key: 'config.conf',
  optional: true,
  given: ({ given }) => given.kubeProxy,
  trimmed: true,
  upgradeDefaults: defaultMode,
  defaults: (config) => ({
    ...defaultMode(config),
    bindAddress: ipFamily(config.node.localAPIEndpoint.advertiseAddress) === 6 ? '::' : '0.0.0.0',
    clientConnection: { kubeconfig: '/var/lib/kube-proxy/kubeconfig.conf' },
    clusterCIDR: config.cluster.networking.podSubnet,
  }),
  extras: (config) => ({
    labels: { app: 'kube-proxy' },
    data: { 'kubeconfig.conf': inPodKubeconfig(controlPlaneUrl(config)) },
  }),
});

/** Reads kube-proxy's configuration from the cluster. A 403 or a 404 is an answer; any other failure is an error. */
export function fetchKubeProxyConfig(options?: FetchOptions): Promise<FetchResult<KubeProxyConfiguration<never>>> {
  return kubeProxyConfig.fetch(options);
}
