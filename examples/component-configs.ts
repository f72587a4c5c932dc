// Reads component configs from a cluster, an addon's of your own too: node component-configs.js KUBECONFIG
import { defineComponentConfig, fetchKubeletConfig, fetchKubeProxyConfig } from 'tkadm/componentconfigs';

const meshConfig = defineComponentConfig({
  name: 'mesh',
  apiVersion: 'mesh.example.com/v1',
  kind: 'MeshConfiguration',
  configMapName: 'mesh',
  key: 'config.yaml',
  // A cluster without the addon answers 404, or 403 to a bootstrap token. Neither is an error.
  optional: true,
});

const kubeconfig = process.argv[2];
const kubelet = await fetchKubeletConfig({ kubeconfig });
if (kubelet.status === 'found') console.log(`kubelet: the cgroup driver is ${kubelet.config.cgroupDriver}`);
console.log(`kube-proxy: ${(await fetchKubeProxyConfig({ kubeconfig })).status}`);
console.log(`mesh: ${(await meshConfig.fetch({ kubeconfig })).status}`);
