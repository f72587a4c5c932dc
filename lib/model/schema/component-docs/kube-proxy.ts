import type { FieldDocs } from './shared.js';

export const KUBE_PROXY_DOCS: FieldDocs = {
  bindAddress:
    "The IP address that kube-proxy takes for its node's own. Nothing listens on it, and 0.0.0.0 or :: leaves it to the Node object. tkadm's default: 0.0.0.0, or :: if the API server advertises an IPv6 address.",
  bindAddressHardFail: 'Exit if the port for health checks or metrics cannot be opened. Default: false.',
  clientConnection: 'How kube-proxy talks to the API server.',
  'clientConnection.acceptContentTypes': 'The Accept header of its requests. Default: it follows contentType.',
  'clientConnection.burst': 'How many requests may go out at once, above the rate of qps. Default: 10.',
  'clientConnection.contentType': 'The encoding of its requests. Default: application/vnd.kubernetes.protobuf.',
  'clientConnection.kubeconfig':
    "The path of the kubeconfig inside kube-proxy's pod. tkadm's default: /var/lib/kube-proxy/kubeconfig.conf.",
  'clientConnection.qps': 'How many requests it may send in a second. Default: 5.',
  clusterCIDR:
    "The range of pod addresses, or two with a comma for dual stack. Traffic from there counts as local if detectLocalMode is ClusterCIDR. tkadm's default: networking.podSubnet.",
  configSyncPeriod: 'How often kube-proxy goes over all that it has from the API server again. Default: 15m.',
  conntrack: "Settings that kube-proxy gives to the kernel's connection tracking.",
  'conntrack.maxPerCore':
    "How many connections are tracked for each CPU core. 0 keeps the kernel's limit, whatever min says. Default: 32768.",
  'conntrack.min': 'The lowest limit on tracked connections, however few cores there are. Default: 131072.',
  'conntrack.tcpBeLiberal': 'Do not mark TCP packets outside the window as invalid. Default: false.',
  'conntrack.tcpCloseWaitTimeout':
    "How long an idle connection in CLOSE_WAIT is tracked. 0s keeps the kernel's setting. Default: 1h.",
  'conntrack.tcpEstablishedTimeout':
    "How long an idle, open TCP connection is tracked. 0s keeps the kernel's setting. Default: 24h.",
  'conntrack.udpStreamTimeout':
    "How long an idle UDP flow with traffic both ways is tracked. Default: 0s, which keeps the kernel's setting.",
  'conntrack.udpTimeout':
    "How long an idle UDP flow without a reply is tracked. Default: 0s, which keeps the kernel's setting.",
  detectLocal: 'The interfaces that detectLocalMode refers to.',
  'detectLocal.bridgeInterface': 'In the mode BridgeInterface, traffic from this bridge is local.',
  'detectLocal.interfaceNamePrefix':
    'In the mode InterfaceNamePrefix, traffic from an interface whose name starts with this is local.',
  detectLocalMode:
    'How kube-proxy recognises traffic from pods: ClusterCIDR, NodeCIDR, BridgeInterface or InterfaceNamePrefix. Default: ClusterCIDR.',
  enableProfiling: "Serve Go's profiles under /debug/pprof, at metricsBindAddress. Default: false.",
  healthzBindAddress:
    'The IP address and port for health checks. Default: 0.0.0.0:10256, or [::]:10256 if bindAddress is IPv6.',
  hostnameOverride:
    "The name of the Node that kube-proxy runs on. The addon's pods override it with a flag that names their own node.",
  iptables: 'Settings of the iptables mode. The ipvs mode also uses the two for masquerading.',
  'iptables.localhostNodePorts': 'Serve NodePorts on 127.0.0.1 too. This works only for IPv4. Default: true.',
  'iptables.masqueradeAll': "Replace the source address of all traffic to Services' cluster IPs. Default: false.",
  'iptables.masqueradeBit': "The bit of a packet's mark that asks for masquerading, from 0 to 31. Default: 14.",
  'iptables.minSyncPeriod': 'The shortest time between two updates of the rules. Default: 1s.',
  'iptables.syncPeriod': 'How often kube-proxy checks and cleans up its rules when nothing has changed. Default: 30s.',
  ipvs: 'Settings of the ipvs mode.',
  'ipvs.excludeCIDRs': 'Address ranges whose IPVS services kube-proxy leaves alone when it cleans up.',
  'ipvs.minSyncPeriod': 'The shortest time between two updates of the rules.',
  'ipvs.scheduler': 'How IPVS picks an endpoint, such as rr (round robin) or lc (least connections). Default: rr.',
  'ipvs.strictARP':
    'Keep the node from answering ARP requests for the Service addresses on kube-ipvs0. Default: false.',
  'ipvs.syncPeriod': 'How often kube-proxy checks and cleans up its rules when nothing has changed. Default: 30s.',
  'ipvs.tcpFinTimeout': "How long IPVS keeps a TCP session after a FIN. Default: 0s, which keeps the kernel's setting.",
  'ipvs.tcpTimeout': "How long IPVS keeps an idle TCP session. Default: 0s, which keeps the kernel's setting.",
  'ipvs.udpTimeout': "How long IPVS keeps an idle UDP flow. Default: 0s, which keeps the kernel's setting.",
  metricsBindAddress:
    'The IP address and port for metrics. Default: 127.0.0.1:10249, or [::1]:10249 if bindAddress is IPv6.',
  mode: 'What kube-proxy routes Services with: iptables, ipvs or nftables on Linux, and kernelspace on Windows. Default: iptables on Linux.',
  nftables: 'Settings of the nftables mode.',
  'nftables.masqueradeAll': "Replace the source address of all traffic to Services' cluster IPs. Default: false.",
  'nftables.masqueradeBit': "The bit of a packet's mark that asks for masquerading, from 0 to 31. Default: 14.",
  'nftables.minSyncPeriod': 'The shortest time between two updates of the rules. Default: 1s.',
  'nftables.syncPeriod': 'How often kube-proxy checks and cleans up its rules when nothing has changed. Default: 30s.',
  nodePortAddresses:
    "Serve NodePorts only on the node's addresses in these ranges. The word primary stands for the Node's main addresses. Default: primary in the nftables mode, and otherwise every address.",
  oomScoreAdj: 'How readily the kernel kills kube-proxy when memory runs out, from -1000 to 1000. Default: -999.',
  portRange: 'Has no effect. It belonged to the userspace mode, which is gone.',
  windowsRunAsService: 'On Windows, run under the service control manager. Default: false.',
  winkernel: 'Settings of the kernelspace mode, on Windows.',
  'winkernel.enableDSR': 'Use direct server return, in which replies bypass the load balancer. Default: false.',
  'winkernel.forwardHealthCheckVip':
    "Forward health checks that are sent to a Service's virtual IP address. Default: false.",
  'winkernel.networkName': 'The HNS network in which kube-proxy creates endpoints and policies.',
  'winkernel.rootHnsEndpointName': "The HNS endpoint that joins the host's own network namespace to the l2bridge.",
  'winkernel.sourceVip': 'The source address that load-balanced traffic gets by NAT.',
};
