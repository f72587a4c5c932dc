// Makes this host the control plane of a cluster without kube-proxy. As root: node init.js cluster.yaml
import { loadConfig, run } from 'tkadm';
import { fetchKubeProxyConfig } from 'tkadm/componentconfigs';
import { init } from 'tkadm/phases';

const result = await run(init, {
  config: await loadConfig(process.argv[2] ?? 'cluster.yaml'),
  skip: ['addon/kube-proxy'],
  onEvent: (event) => {
    if (event.kind === 'phase-end') console.error(`${event.phase}: ${event.milliseconds} ms`);
  },
  signal: AbortSignal.timeout(300_000),
});

const proxy = await fetchKubeProxyConfig({ kubeconfig: result.kubeconfig });
console.log(`kube-proxy's configuration is ${proxy.status}`);
console.log(result.joinCommand);
