// Generated from ../component-types.ts and ../component-docs. Change those, and then run:
// npm run types

/**
 * kube-proxy's settings, as in kubeproxy.config.k8s.io/v1alpha1. A duration is text, such as
 * `1m30s`.
 *
 * `Unset` is what a field may hold to mean "not set". It is `never` in a config that tkadm fetched
 * or resolved, where only the fields that kubeadm stores as null can be null.
 */
export interface KubeProxyConfiguration<Unset = null | undefined> {
  /** The API group and its version. */
  readonly apiVersion?: 'kubeproxy.config.k8s.io/v1alpha1' | (string & {}) | Unset;
  /** Which kind of document or object this is. */
  readonly kind?: 'KubeProxyConfiguration' | (string & {}) | Unset;
  /**
   * The IP address that kube-proxy takes for its node's own. Nothing listens on it, and 0.0.0.0 or ::
   * leaves it to the Node object. tkadm's default: 0.0.0.0, or :: if the API server advertises an
   * IPv6 address.
   */
  readonly bindAddress?: string | Unset;
  /** Exit if the port for health checks or metrics cannot be opened. Default: false. */
  readonly bindAddressHardFail?: boolean | Unset;
  /** How kube-proxy talks to the API server. */
  readonly clientConnection?:
    | {
        /** The Accept header of its requests. Default: it follows contentType. */
        readonly acceptContentTypes?: string | Unset;
        /** How many requests may go out at once, above the rate of qps. Default: 10. */
        readonly burst?: number | Unset;
        /** The encoding of its requests. Default: application/vnd.kubernetes.protobuf. */
        readonly contentType?: string | Unset;
        /**
         * The path of the kubeconfig inside kube-proxy's pod. tkadm's default:
         * /var/lib/kube-proxy/kubeconfig.conf.
         */
        readonly kubeconfig?: string | Unset;
        /** How many requests it may send in a second. Default: 5. */
        readonly qps?: number | Unset;
        /** A field that tkadm does not know is passed on as it is. */
        readonly [field: string]: unknown;
      }
    | Unset;
  /**
   * The range of pod addresses, or two with a comma for dual stack. Traffic from there counts as
   * local if detectLocalMode is ClusterCIDR. tkadm's default: networking.podSubnet.
   */
  readonly clusterCIDR?: string | Unset;
  /** How often kube-proxy goes over all that it has from the API server again. Default: 15m. */
  readonly configSyncPeriod?: string | Unset;
  /** Settings that kube-proxy gives to the kernel's connection tracking. */
  readonly conntrack?:
    | {
        /**
         * How many connections are tracked for each CPU core. 0 keeps the kernel's limit, whatever min
         * says. Default: 32768.
         */
        readonly maxPerCore?: number | null | Unset;
        /** The lowest limit on tracked connections, however few cores there are. Default: 131072. */
        readonly min?: number | null | Unset;
        /** Do not mark TCP packets outside the window as invalid. Default: false. */
        readonly tcpBeLiberal?: boolean | Unset;
        /** How long an idle connection in CLOSE_WAIT is tracked. 0s keeps the kernel's setting. Default: 1h. */
        readonly tcpCloseWaitTimeout?: string | null | Unset;
        /** How long an idle, open TCP connection is tracked. 0s keeps the kernel's setting. Default: 24h. */
        readonly tcpEstablishedTimeout?: string | null | Unset;
        /**
         * How long an idle UDP flow with traffic both ways is tracked. Default: 0s, which keeps the
         * kernel's setting.
         */
        readonly udpStreamTimeout?: string | Unset;
        /**
         * How long an idle UDP flow without a reply is tracked. Default: 0s, which keeps the kernel's
         * setting.
         */
        readonly udpTimeout?: string | Unset;
        /** A field that tkadm does not know is passed on as it is. */
        readonly [field: string]: unknown;
      }
    | Unset;
  /** The interfaces that detectLocalMode refers to. */
  readonly detectLocal?:
    | {
        /** In the mode BridgeInterface, traffic from this bridge is local. */
        readonly bridgeInterface?: string | Unset;
        /** In the mode InterfaceNamePrefix, traffic from an interface whose name starts with this is local. */
        readonly interfaceNamePrefix?: string | Unset;
        /** A field that tkadm does not know is passed on as it is. */
        readonly [field: string]: unknown;
      }
    | Unset;
  /**
   * How kube-proxy recognises traffic from pods: ClusterCIDR, NodeCIDR, BridgeInterface or
   * InterfaceNamePrefix. Default: ClusterCIDR.
   */
  readonly detectLocalMode?: string | Unset;
  /** Serve Go's profiles under /debug/pprof, at metricsBindAddress. Default: false. */
  readonly enableProfiling?: boolean | Unset;
  /** Turns features of this component on or off by name. A gate that is not listed keeps its default. */
  readonly featureGates?: Readonly<Record<string, boolean | Unset>> | Unset;
  /**
   * The IP address and port for health checks. Default: 0.0.0.0:10256, or [::]:10256 if bindAddress
   * is IPv6.
   */
  readonly healthzBindAddress?: string | Unset;
  /**
   * The name of the Node that kube-proxy runs on. The addon's pods override it with a flag that names
   * their own node.
   */
  readonly hostnameOverride?: string | Unset;
  /** Settings of the iptables mode. The ipvs mode also uses the two for masquerading. */
  readonly iptables?:
    | {
        /** Serve NodePorts on 127.0.0.1 too. This works only for IPv4. Default: true. */
        readonly localhostNodePorts?: boolean | null | Unset;
        /** Replace the source address of all traffic to Services' cluster IPs. Default: false. */
        readonly masqueradeAll?: boolean | Unset;
        /** The bit of a packet's mark that asks for masquerading, from 0 to 31. Default: 14. */
        readonly masqueradeBit?: number | null | Unset;
        /** The shortest time between two updates of the rules. Default: 1s. */
        readonly minSyncPeriod?: string | Unset;
        /** How often kube-proxy checks and cleans up its rules when nothing has changed. Default: 30s. */
        readonly syncPeriod?: string | Unset;
        /** A field that tkadm does not know is passed on as it is. */
        readonly [field: string]: unknown;
      }
    | Unset;
  /** Settings of the ipvs mode. */
  readonly ipvs?:
    | {
        /** Address ranges whose IPVS services kube-proxy leaves alone when it cleans up. */
        readonly excludeCIDRs?: ReadonlyArray<string> | null | Unset;
        /** The shortest time between two updates of the rules. */
        readonly minSyncPeriod?: string | Unset;
        /** How IPVS picks an endpoint, such as rr (round robin) or lc (least connections). Default: rr. */
        readonly scheduler?: string | Unset;
        /**
         * Keep the node from answering ARP requests for the Service addresses on kube-ipvs0. Default:
         * false.
         */
        readonly strictARP?: boolean | Unset;
        /** How often kube-proxy checks and cleans up its rules when nothing has changed. Default: 30s. */
        readonly syncPeriod?: string | Unset;
        /** How long IPVS keeps a TCP session after a FIN. Default: 0s, which keeps the kernel's setting. */
        readonly tcpFinTimeout?: string | Unset;
        /** How long IPVS keeps an idle TCP session. Default: 0s, which keeps the kernel's setting. */
        readonly tcpTimeout?: string | Unset;
        /** How long IPVS keeps an idle UDP flow. Default: 0s, which keeps the kernel's setting. */
        readonly udpTimeout?: string | Unset;
        /** A field that tkadm does not know is passed on as it is. */
        readonly [field: string]: unknown;
      }
    | Unset;
  /** What this component writes to its own log, and how. */
  readonly logging?:
    | {
        /** The longest that a log line waits in a buffer, as a duration or in nanoseconds. Default: 5s. */
        readonly flushFrequency?: string | number | Unset;
        /** The format of log lines: text or json. Default: text. */
        readonly format?: string | Unset;
        /** Settings of each log format. They need the feature gate LoggingAlphaOptions. */
        readonly options?:
          | {
              /** Settings of the json format. */
              readonly json?:
                | {
                    /** The size of the buffer for stdout with splitStream, such as 64Ki. Default: 0, which is no buffer. */
                    readonly infoBufferSize?: string | number | Unset;
                    /** Write errors to stderr and other lines to stdout. Default: false, so both share one stream. */
                    readonly splitStream?: boolean | Unset;
                    /** A field that tkadm does not know is passed on as it is. */
                    readonly [field: string]: unknown;
                  }
                | Unset;
              /** Settings of the text format. */
              readonly text?:
                | {
                    /** The size of the buffer for stdout with splitStream, such as 64Ki. Default: 0, which is no buffer. */
                    readonly infoBufferSize?: string | number | Unset;
                    /** Write errors to stderr and other lines to stdout. Default: false, so both share one stream. */
                    readonly splitStream?: boolean | Unset;
                    /** A field that tkadm does not know is passed on as it is. */
                    readonly [field: string]: unknown;
                  }
                | Unset;
              /** A field that tkadm does not know is passed on as it is. */
              readonly [field: string]: unknown;
            }
          | Unset;
        /** How much to log. A higher number logs more. Default: 0. */
        readonly verbosity?: number | Unset;
        /** Other verbosities for single source files. Only the text format supports them. */
        readonly vmodule?:
          | ReadonlyArray<{
              /** The name of a source file without its folder and .go, or a glob for such names. */
              readonly filePattern?: string | Unset;
              /** The verbosity for the files that match. */
              readonly verbosity?: number | Unset;
              /** A field that tkadm does not know is passed on as it is. */
              readonly [field: string]: unknown;
            }>
          | Unset;
        /** A field that tkadm does not know is passed on as it is. */
        readonly [field: string]: unknown;
      }
    | Unset;
  /**
   * The IP address and port for metrics. Default: 127.0.0.1:10249, or [::1]:10249 if bindAddress is
   * IPv6.
   */
  readonly metricsBindAddress?: string | Unset;
  /**
   * What kube-proxy routes Services with: iptables, ipvs or nftables on Linux, and kernelspace on
   * Windows. Default: iptables on Linux.
   */
  readonly mode?: 'iptables' | 'ipvs' | 'nftables' | 'kernelspace' | (string & {}) | Unset;
  /** Settings of the nftables mode. */
  readonly nftables?:
    | {
        /** Replace the source address of all traffic to Services' cluster IPs. Default: false. */
        readonly masqueradeAll?: boolean | Unset;
        /** The bit of a packet's mark that asks for masquerading, from 0 to 31. Default: 14. */
        readonly masqueradeBit?: number | null | Unset;
        /** The shortest time between two updates of the rules. Default: 1s. */
        readonly minSyncPeriod?: string | Unset;
        /** How often kube-proxy checks and cleans up its rules when nothing has changed. Default: 30s. */
        readonly syncPeriod?: string | Unset;
        /** A field that tkadm does not know is passed on as it is. */
        readonly [field: string]: unknown;
      }
    | Unset;
  /**
   * Serve NodePorts only on the node's addresses in these ranges. The word primary stands for the
   * Node's main addresses. Default: primary in the nftables mode, and otherwise every address.
   */
  readonly nodePortAddresses?: ReadonlyArray<string> | null | Unset;
  /** How readily the kernel kills kube-proxy when memory runs out, from -1000 to 1000. Default: -999. */
  readonly oomScoreAdj?: number | null | Unset;
  /** Has no effect. It belonged to the userspace mode, which is gone. */
  readonly portRange?: string | Unset;
  /**
   * Keep serving the deprecated metrics that this release hides. The value must be the previous minor
   * version, such as 1.33.
   */
  readonly showHiddenMetricsForVersion?: string | Unset;
  /** On Windows, run under the service control manager. Default: false. */
  readonly windowsRunAsService?: boolean | Unset;
  /** Settings of the kernelspace mode, on Windows. */
  readonly winkernel?:
    | {
        /** Use direct server return, in which replies bypass the load balancer. Default: false. */
        readonly enableDSR?: boolean | Unset;
        /** Forward health checks that are sent to a Service's virtual IP address. Default: false. */
        readonly forwardHealthCheckVip?: boolean | Unset;
        /** The HNS network in which kube-proxy creates endpoints and policies. */
        readonly networkName?: string | Unset;
        /** The HNS endpoint that joins the host's own network namespace to the l2bridge. */
        readonly rootHnsEndpointName?: string | Unset;
        /** The source address that load-balanced traffic gets by NAT. */
        readonly sourceVip?: string | Unset;
        /** A field that tkadm does not know is passed on as it is. */
        readonly [field: string]: unknown;
      }
    | Unset;
  /** A field that tkadm does not know is passed on as it is. */
  readonly [field: string]: unknown;
}
