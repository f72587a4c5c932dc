// Writes a control plane's PKI, kubeconfigs and manifests into a folder. Without root: node pki-and-manifests.js out
import { run } from 'tkadm';
import { certs, controlPlane, etcd, kubeconfig } from 'tkadm/phases';

const { changes } = await run([certs, kubeconfig, etcd, controlPlane], {
  root: process.argv[2] ?? 'out',
  config: {
    cluster: { kubernetesVersion: 'v1.34.3' },
    init: { nodeRegistration: { name: 'cp1' }, localAPIEndpoint: { advertiseAddress: '192.0.2.11' } },
  },
});
for (const { action, target } of changes) console.log(action, target);
