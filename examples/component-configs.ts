// Reads component configs from a cluster, an addon's of your own too: node component-configs.js KUBECONFIG
import { defineComponentConfig, fetchKubeletConfig, fetchKubeProxyConfig } from 'tkadm/componentconfigs';

interface MeshConfiguration {
  readonly port: number;
}

const meshConfig = defineComponentConfig<MeshConfiguration>({
  name: 'mesh',
  apiVersion: 'mesh.example.com/v1',
  kind: 'MeshConfiguration',
  configMapName: 'mesh',
  key: 'config.yaml',
  // A cluster without the addon answers 404, or 403 to a bootstrap token. Neither is an error.
  optional: true,
});

const kubeconfig = process.argv[2];
// Every cluster has the kubelet's config, so there is no status to check.
const { config } = await fetchKubeletConfig({ kubeconfig });
console.log(`kubelet: the cgroup driver is ${config.cgroupDriver}`);

const proxy = await fetchKubeProxyConfig({ kubeconfig });
console.log(`kube-proxy: ${proxy.status}`);
// An empty mode leaves the choice to kube-proxy.
if (proxy.status === 'found') console.log(`Its mode is ${proxy.config.mode || 'iptables'}`);

const mesh = await meshConfig.fetch({ kubeconfig });
console.log(`mesh: ${mesh.status}`);
if (mesh.status === 'found') console.log(`Its port is ${mesh.config.port}`);
