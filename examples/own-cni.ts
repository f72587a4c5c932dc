// Makes this host a control plane with a network of your own in place of kube-proxy. As root: node own-cni.js
import type { V1Node } from '@kubernetes/client-node';
import { definePhase, replacePhase, run } from 'tkadm';
import { init } from 'tkadm/phases';

// A bridge is enough for one node. For a CNI that comes as YAML, use `manifests({ name: 'cni', files })` instead.
const cni = definePhase({
  name: 'cni',
  summary: 'Set up the pod network',
  async run({ config, host, cluster }) {
    const ipam = { type: 'host-local', ranges: [[{ subnet: config.cluster.networking.podSubnet }]] };
    const plugins = [{ type: 'bridge', bridge: 'cni0', isDefaultGateway: true, ipam }];
    const content = JSON.stringify({ cniVersion: '0.4.0', name: 'pods', plugins });
    await host.ensureFile({ path: '/etc/cni/net.d/10-pods.conflist', content, mode: 0o644 });
    await cluster.waitFor<V1Node>(
      { apiVersion: 'v1', kind: 'Node', name: config.node.name },
      {
        what: 'the Node to be Ready',
        timeout: 120_000,
        until: (node) =>
          node?.status?.conditions?.some(({ type, status }) => type === 'Ready' && status === 'True') || 'it is not',
      },
    );
  },
});

const result = await run(replacePhase(init, 'addon/kube-proxy', cni), {
  config: { cluster: { networking: { podSubnet: '10.244.0.0/24' } } },
});
console.log(`${result.nodeName} is Ready`);
