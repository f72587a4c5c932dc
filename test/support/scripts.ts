import type { TestHost } from '../hosts/index.js';
import type { Tool } from '../parity/files.js';

/** The edit that MetalLB's and Prometheus's guides ask for. */
export const EDIT_KUBE_PROXY = `kubectl -n kube-system get cm kube-proxy -o yaml |
  sed -e 's/strictARP: false/strictARP: true/' -e 's/mode: ""/mode: iptables/' \\
    -e 's/metricsBindAddress: ""/metricsBindAddress: 0.0.0.0:10249/' | kubectl apply -f -`;

/** Runs shell lines in /root, where the command `kubeadm` is this tool. */
export async function asKubeadm(tool: Tool, host: TestHost): Promise<(script: string) => Promise<string>> {
  const program = tool === 'tkadm' ? '/src/dist/bin/tkadm.js' : '"$(command -v kubeadm)"';
  await host.sh(`mkdir -p /root/bin; ln -s ${program} /root/bin/kubeadm`);
  return (script) => host.sh(`cd /root; export PATH=/root/bin:$PATH KUBECONFIG=/etc/kubernetes/admin.conf; ${script}`);
}
