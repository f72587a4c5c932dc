// Generated from ../component-types.ts and ../component-docs. Change those, and then run:
// npm run types

/**
 * The kubelet's settings, as in kubelet.config.k8s.io/v1beta1. A duration is text, such as `1m30s`.
 *
 * `Unset` is what a field may hold to mean "not set". It is `never` in a config that tkadm fetched
 * or resolved, where only the fields that kubeadm stores as null can be null.
 */
export interface KubeletConfiguration<Unset = null | undefined> {
  /** The API group and its version. */
  readonly apiVersion?: 'kubelet.config.k8s.io/v1beta1' | (string & {}) | Unset;
  /** Which kind of document or object this is. */
  readonly kind?: 'KubeletConfiguration' | (string & {}) | Unset;
  /** The IP address that the kubelet's API listens on. Default: 0.0.0.0, which is every interface. */
  readonly address?: string | Unset;
  /** Sysctls that pods may set besides the safe ones. A name may end in a star, as in `kernel.msg*`. */
  readonly allowedUnsafeSysctls?: ReadonlyArray<string> | Unset;
  /** How the kubelet finds out who is calling its API. */
  readonly authentication?:
    | {
        /** Callers that have no credentials. */
        readonly anonymous?:
          | {
              /** Let such callers in as the user system:anonymous. Default: false. */
              readonly enabled?: boolean | Unset;
              /** A field that tkadm does not know is passed on as it is. */
              readonly [field: string]: unknown;
            }
          | Unset;
        /** Callers that have a bearer token. */
        readonly webhook?:
          | {
              /** How long the API server's verdict on a token is remembered. Default: 2m. */
              readonly cacheTTL?: string | Unset;
              /** Accept tokens, and have the API server check them. Default: true. */
              readonly enabled?: boolean | Unset;
              /** A field that tkadm does not know is passed on as it is. */
              readonly [field: string]: unknown;
            }
          | Unset;
        /** Callers that have a client certificate. */
        readonly x509?:
          | {
              /**
               * A PEM file of the CAs whose client certificates are accepted. tkadm's default: ca.crt in
               * certificatesDir.
               */
              readonly clientCAFile?: string | Unset;
              /** A field that tkadm does not know is passed on as it is. */
              readonly [field: string]: unknown;
            }
          | Unset;
        /** A field that tkadm does not know is passed on as it is. */
        readonly [field: string]: unknown;
      }
    | Unset;
  /** How the kubelet decides what a caller of its API may do. */
  readonly authorization?:
    | {
        /**
         * Webhook asks the API server, and AlwaysAllow lets every authenticated caller do anything.
         * Default: Webhook.
         */
        readonly mode?: string | Unset;
        /** How long the API server's decisions are remembered. */
        readonly webhook?:
          | {
              /** How long a permission is remembered. Default: 5m. */
              readonly cacheAuthorizedTTL?: string | Unset;
              /** How long a refusal is remembered. Default: 30s. */
              readonly cacheUnauthorizedTTL?: string | Unset;
              /** A field that tkadm does not know is passed on as it is. */
              readonly [field: string]: unknown;
            }
          | Unset;
        /** A field that tkadm does not know is passed on as it is. */
        readonly [field: string]: unknown;
      }
    | Unset;
  /**
   * What manages cgroups: systemd or cgroupfs. It must match the container runtime. tkadm's default:
   * systemd.
   */
  readonly cgroupDriver?: 'systemd' | 'cgroupfs' | (string & {}) | Unset;
  /** The cgroup under which pods' cgroups are made. Default: the root cgroup. */
  readonly cgroupRoot?: string | Unset;
  /** Give each pod a cgroup, under one for its quality-of-service class. Default: true. */
  readonly cgroupsPerQOS?: boolean | Unset;
  /** The DNS servers that pods use. tkadm's default: the tenth address of the service range. */
  readonly clusterDNS?: ReadonlyArray<string> | Unset;
  /** The cluster's domain, which pods search for names. tkadm's default: networking.dnsDomain. */
  readonly clusterDomain?: string | Unset;
  /**
   * How the kubelet notices changes to pods' ConfigMaps and Secrets: Watch, Cache (for a while) or
   * Get (each time). Default: Watch.
   */
  readonly configMapAndSecretChangeDetectionStrategy?: string | Unset;
  /** How many log files are kept for each container. Default: 5. */
  readonly containerLogMaxFiles?: number | Unset;
  /** The size at which a container's log file is rotated. Default: 10Mi. */
  readonly containerLogMaxSize?: string | Unset;
  /** How many log files may be rotated at the same time. Default: 1. */
  readonly containerLogMaxWorkers?: number | Unset;
  /** How often the kubelet looks for log files to rotate. Default: 10s. */
  readonly containerLogMonitorInterval?: string | Unset;
  /**
   * The container runtime's socket, such as unix:///run/containerd/containerd.sock. To choose it for
   * a node, set nodeRegistration.criSocket.
   */
  readonly containerRuntimeEndpoint?: string | Unset;
  /** The encoding of requests to the API server. Default: application/vnd.kubernetes.protobuf. */
  readonly contentType?: string | Unset;
  /** Enforce containers' CPU limits by throttling them. Default: true. */
  readonly cpuCFSQuota?: boolean | Unset;
  /**
   * The period over which CPU limits are measured, from 1ms to 1s. Changing it needs the feature gate
   * CustomCPUCFSQuotaPeriod. Default: 100ms.
   */
  readonly cpuCFSQuotaPeriod?: string | Unset;
  /**
   * With static, a container of a Guaranteed pod that asks for whole CPUs gets them to itself.
   * Default: none.
   */
  readonly cpuManagerPolicy?: string | Unset;
  /** Options of cpuManagerPolicy, such as full-pcpus-only: "true". */
  readonly cpuManagerPolicyOptions?: Readonly<Record<string, string | Unset>> | Unset;
  /** How often the kubelet checks that containers run on the CPUs assigned to them. Default: 10s. */
  readonly cpuManagerReconcilePeriod?: string | Unset;
  /** How the kubelet delays the restarts of a container that keeps failing. */
  readonly crashLoopBackOff?:
    | {
        /**
         * The longest delay before a restart, from 1s to 5m. It needs the feature gate
         * KubeletCrashLoopBackOffMax. Default: 5m.
         */
        readonly maxContainerRestartPeriod?: string | Unset;
        /** A field that tkadm does not know is passed on as it is. */
        readonly [field: string]: unknown;
      }
    | Unset;
  /**
   * Sysctls that every pod gets, unless it sets them itself. It needs the feature gate
   * DefaultPodSysctls.
   */
  readonly defaultPodSysctls?: Readonly<Record<string, string | Unset>> | Unset;
  /** Also profile where the kubelet blocks. It needs enableDebuggingHandlers. Default: false. */
  readonly enableContentionProfiling?: boolean | Unset;
  /**
   * Leave it to the controller manager to attach and detach this node's volumes, as CSI requires.
   * Default: true.
   */
  readonly enableControllerAttachDetach?: boolean | Unset;
  /** Serve /debug/flags/v, which changes the log level while the kubelet runs. Default: true. */
  readonly enableDebugFlagsHandler?: boolean | Unset;
  /** Serve what kubectl logs, exec, attach and port-forward need. Default: true. */
  readonly enableDebuggingHandlers?: boolean | Unset;
  /** Serve Go's profiles under /debug/pprof. Default: true. */
  readonly enableProfilingHandler?: boolean | Unset;
  /** Serve the kubelet's HTTPS API. This does not affect readOnlyPort. Default: true. */
  readonly enableServer?: boolean | Unset;
  /** Serve the node's log files under /logs. Default: true. */
  readonly enableSystemLogHandler?: boolean | Unset;
  /**
   * Let callers of /logs query the logs of the node's services. It needs enableSystemLogHandler.
   * Default: false.
   */
  readonly enableSystemLogQuery?: boolean | Unset;
  /**
   * Which cgroups are held to their share: pods, system-reserved, kube-reserved, either of the last
   * two with -compressible for CPU only, or none alone. Default: pods.
   */
  readonly enforceNodeAllocatable?: ReadonlyArray<string> | Unset;
  /** How many events may be sent at once, above the rate of eventRecordQPS. Default: 100. */
  readonly eventBurst?: number | Unset;
  /** How many events the kubelet may create in a second. 0 is no limit. Default: 50. */
  readonly eventRecordQPS?: number | Unset;
  /**
   * Evict pods at once when less than this is left, such as memory.available: 300Mi. Setting one
   * signal turns off the others, unless mergeDefaultEvictionSettings is true. Default: 100Mi of
   * memory, 10% of nodefs, 15% of imagefs and 5% of inodes.
   */
  readonly evictionHard?: Readonly<Record<string, string | Unset>> | Unset;
  /** The most seconds that a pod gets to stop when evictionSoft evicts it. Default: 0. */
  readonly evictionMaxPodGracePeriod?: number | Unset;
  /** How much more than the threshold an eviction frees, by signal, such as imagefs.available: 2Gi. */
  readonly evictionMinimumReclaim?: Readonly<Record<string, string | Unset>> | Unset;
  /** How long a shortage must be over before the Node stops reporting it. Default: 5m. */
  readonly evictionPressureTransitionPeriod?: string | Unset;
  /**
   * Evict pods when less than this is left for a while, such as memory.available: 500Mi. Each signal
   * needs an entry in evictionSoftGracePeriod.
   */
  readonly evictionSoft?: Readonly<Record<string, string | Unset>> | Unset;
  /** How long each threshold of evictionSoft may be crossed, such as memory.available: 30s. */
  readonly evictionSoftGracePeriod?: Readonly<Record<string, string | Unset>> | Unset;
  /**
   * Refuse to start on a host with cgroup v1. Default: true from Kubernetes 1.35 on, and false
   * before.
   */
  readonly failCgroupV1?: boolean | Unset;
  /** Refuse to start on a host that has swap turned on. Default: true. */
  readonly failSwapOn?: boolean | Unset;
  /** Turns features of this component on or off by name. A gate that is not listed keeps its default. */
  readonly featureGates?: Readonly<Record<string, boolean | Unset>> | Unset;
  /** How often staticPodPath is read again. Default: 20s. */
  readonly fileCheckFrequency?: string | Unset;
  /**
   * How a pod reaches itself through its own Service: promiscuous-bridge, hairpin-veth or none.
   * Default: promiscuous-bridge.
   */
  readonly hairpinMode?: string | Unset;
  /** The IP address that /healthz listens on. Default: 127.0.0.1. */
  readonly healthzBindAddress?: string | Unset;
  /** The port of /healthz. 0 turns it off. Default: 10248. */
  readonly healthzPort?: number | Unset;
  /** How often staticPodURL is fetched again. Default: 20s. */
  readonly httpCheckFrequency?: string | Unset;
  /** How full the disk may get, in percent, before unused images are deleted. Default: 85. */
  readonly imageGCHighThresholdPercent?: number | Unset;
  /**
   * How full the disk should be, in percent, after unused images are deleted. It must be below
   * imageGCHighThresholdPercent. Default: 80.
   */
  readonly imageGCLowThresholdPercent?: number | Unset;
  /**
   * Delete an image that has been unused for this long, even if the disk has room. Default: 0s, which
   * is never.
   */
  readonly imageMaximumGCAge?: string | Unset;
  /** How old an unused image must be before it may be deleted. Default: 2m. */
  readonly imageMinimumGCAge?: string | Unset;
  /**
   * Whether a pod must prove its right to an image that is already on the node: NeverVerify,
   * NeverVerifyPreloadedImages, NeverVerifyAllowlistedImages or AlwaysVerify. It needs the feature
   * gate KubeletEnsureSecretPulledImages. Default: NeverVerifyPreloadedImages.
   */
  readonly imagePullCredentialsVerificationPolicy?: string | Unset;
  /** The socket of the service that handles images. Default: the container runtime's. */
  readonly imageServiceEndpoint?: string | Unset;
  /** Deprecated, and has no effect. */
  readonly iptablesDropBit?: number | Unset;
  /** Deprecated, and has no effect. */
  readonly iptablesMasqueradeBit?: number | Unset;
  /**
   * Have the kernel announce that memory has crossed an eviction threshold, instead of polling.
   * Default: false.
   */
  readonly kernelMemcgNotification?: boolean | Unset;
  /** How many requests may go to the API server at once, above the rate of kubeAPIQPS. Default: 100. */
  readonly kubeAPIBurst?: number | Unset;
  /** How many requests the kubelet may send to the API server in a second. Default: 50. */
  readonly kubeAPIQPS?: number | Unset;
  /**
   * What is kept from pods for the kubelet and the container runtime, such as cpu: 200m and memory:
   * 500Mi.
   */
  readonly kubeReserved?: Readonly<Record<string, string | Unset>> | Unset;
  /** The cgroup that is held to kubeReserved, if enforceNodeAllocatable asks for that. */
  readonly kubeReservedCgroup?: string | Unset;
  /** The absolute name of a cgroup for the kubelet itself to run in. */
  readonly kubeletCgroups?: string | Unset;
  /** Enforce pods' limits on ephemeral storage, and the sizeLimit of emptyDir volumes. Default: true. */
  readonly localStorageCapacityIsolation?: boolean | Unset;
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
   * Create the chain KUBE-IPTABLES-HINT, from which other programs learn which iptables the host
   * uses. Default: true.
   */
  readonly makeIPTablesUtilChains?: boolean | Unset;
  /** The kubelet's own limit on open files. Default: 1000000. */
  readonly maxOpenFiles?: number | Unset;
  /**
   * How many images may be pulled at the same time. More than 1 conflicts with serializeImagePulls:
   * true. Default: no limit.
   */
  readonly maxParallelImagePulls?: number | Unset;
  /** How many pods the node may run. Default: 110. */
  readonly maxPods?: number | Unset;
  /** With Static, a Guaranteed pod's memory comes from as few NUMA nodes as possible. Default: None. */
  readonly memoryManagerPolicy?: string | Unset;
  /**
   * With TieredReservation, cgroup v2 protects the memory that pods request: fully for Guaranteed
   * pods, and where it can for Burstable ones. It needs the feature gate MemoryQoS. Default: None.
   */
  readonly memoryReservationPolicy?: string | Unset;
  /** Whether pods may use the node's swap. */
  readonly memorySwap?:
    | {
        /**
         * NoSwap gives pods none. LimitedSwap gives Burstable pods a share that follows their memory
         * requests. Default: NoSwap.
         */
        readonly swapBehavior?: string | Unset;
        /** A field that tkadm does not know is passed on as it is. */
        readonly [field: string]: unknown;
      }
    | Unset;
  /**
   * How close to its memory limit a container gets before cgroup v2 throttles it, as a fraction. It
   * needs the feature gate MemoryQoS. Default: 0.9, or no throttling from Kubernetes 1.37 on.
   */
  readonly memoryThrottlingFactor?: number | Unset;
  /** Keep the default thresholds for the signals that evictionHard leaves out. Default: false. */
  readonly mergeDefaultEvictionSettings?: boolean | Unset;
  /** How many seconds the node's Lease lasts. The kubelet renews it as a heartbeat. Default: 40. */
  readonly nodeLeaseDurationSeconds?: number | Unset;
  /** How many images the Node's status lists. -1 lists all, and 0 none. Default: 50. */
  readonly nodeStatusMaxImages?: number | Unset;
  /**
   * How often the node's status is sent when it has not changed. Default: nodeStatusUpdateFrequency
   * if that is set, and otherwise 5m.
   */
  readonly nodeStatusReportFrequency?: string | Unset;
  /** How often the kubelet checks the node's status, and sends it if it has changed. Default: 10s. */
  readonly nodeStatusUpdateFrequency?: string | Unset;
  /** How readily the kernel kills the kubelet when memory runs out, from -1000 to 1000. Default: -999. */
  readonly oomScoreAdj?: number | Unset;
  /**
   * The range of pod addresses for a kubelet without a cluster. In a cluster, the Node's own range is
   * used.
   */
  readonly podCIDR?: string | Unset;
  /** Where pods' log files are kept. Default: /var/log/pods. */
  readonly podLogsDir?: string | Unset;
  /**
   * How many processes and threads one pod may have. Default: -1, which leaves only the limit of the
   * node.
   */
  readonly podPidsLimit?: number | Unset;
  /** How many pods the node may run for each CPU core, within maxPods. Default: 0, which is no limit. */
  readonly podsPerCore?: number | Unset;
  /** The port of the kubelet's HTTPS API. Default: 10250. */
  readonly port?: number | Unset;
  /**
   * The images that need no proof under the policy NeverVerifyAllowlistedImages, without tag or
   * digest. The last part of a path may be a star.
   */
  readonly preloadedImagesVerificationAllowlist?: ReadonlyArray<string> | Unset;
  /**
   * Refuse to start if a kernel setting is not what the kubelet needs, instead of changing it.
   * Default: false.
   */
  readonly protectKernelDefaults?: boolean | Unset;
  /** The ID by which a cloud provider knows this machine. */
  readonly providerID?: string | Unset;
  /**
   * How much of a class's memory requests is kept from lower quality-of-service classes, such as
   * memory: 50%. It needs the feature gate QOSReserved.
   */
  readonly qosReserved?: Readonly<Record<string, string | Unset>> | Unset;
  /** A port on which anyone may read from the kubelet, without credentials. Default: 0, which is off. */
  readonly readOnlyPort?: number | Unset;
  /** Have the kubelet create its own Node object. Default: true. */
  readonly registerNode?: boolean | Unset;
  /** Taints that the Node gets when the kubelet creates it. They do not change a Node that exists. */
  readonly registerWithTaints?:
    | ReadonlyArray<{
        /** What happens to pods that do not tolerate the taint: NoSchedule, PreferNoSchedule or NoExecute. */
        readonly effect?: string | Unset;
        /** The taint's name, which tolerations refer to. */
        readonly key?: string | Unset;
        /** When the taint was added. The kubelet's config must leave it unset. */
        readonly timeAdded?: string | Unset;
        /** The taint's value, if it has one. */
        readonly value?: string | Unset;
        /** A field that tkadm does not know is passed on as it is. */
        readonly [field: string]: unknown;
      }>
    | Unset;
  /** How many image pulls may start at once, above the rate of registryPullQPS. Default: 10. */
  readonly registryBurst?: number | Unset;
  /** How many image pulls may start in a second. 0 is no limit. Default: 5. */
  readonly registryPullQPS?: number | Unset;
  /**
   * The memory of each NUMA node that the memory manager keeps from pods. It must add up to what
   * kubeReserved, systemReserved and evictionHard keep.
   */
  readonly reservedMemory?:
    | ReadonlyArray<{
        /** How much is kept of each kind, such as memory: 1Gi or hugepages-2Mi: 512Mi. */
        readonly limits?: Readonly<Record<string, string | number | Unset>> | null | Unset;
        /** The number of the NUMA node. */
        readonly numaNode?: number | Unset;
        /** A field that tkadm does not know is passed on as it is. */
        readonly [field: string]: unknown;
      }>
    | Unset;
  /**
   * The CPUs that are kept for the system and Kubernetes, such as 0-1,4. It replaces the cpu of
   * kubeReserved and systemReserved.
   */
  readonly reservedSystemCPUs?: string | Unset;
  /**
   * The file that pods' DNS settings start from. An empty string means none. Default:
   * /etc/resolv.conf, or systemd-resolved's own file where tkadm finds that service running.
   */
  readonly resolvConf?: string | Unset;
  /**
   * Renew the kubelet's client certificate before it expires. tkadm always turns this on, as kubeadm
   * does.
   */
  readonly rotateCertificates?: boolean | Unset;
  /** Deprecated. It had the kubelet start its pods once and exit. Default: false. */
  readonly runOnce?: boolean | Unset;
  /**
   * How long a call to the container runtime may take. Pulls, logs, exec and attach are exempt.
   * Default: 2m.
   */
  readonly runtimeRequestTimeout?: string | Unset;
  /** Give the runtime's default seccomp profile to containers that name none. Default: false. */
  readonly seccompDefault?: boolean | Unset;
  /** Pull one image at a time. Default: true, unless maxParallelImagePulls is 2 or more. */
  readonly serializeImagePulls?: boolean | Unset;
  /**
   * Ask the cluster for the kubelet's serving certificate, instead of signing one itself. Something
   * must approve the requests. Default: false.
   */
  readonly serverTLSBootstrap?: boolean | Unset;
  /**
   * Keep serving the deprecated metrics that this release hides. The value must be the previous minor
   * version, such as 1.33.
   */
  readonly showHiddenMetricsForVersion?: string | Unset;
  /**
   * How long the kubelet holds up the node's shutdown so that pods can stop. Default: 0s, which is
   * not at all.
   */
  readonly shutdownGracePeriod?: string | Unset;
  /**
   * How long pods get to stop at shutdown, by their priority. It cannot be combined with
   * shutdownGracePeriod or shutdownGracePeriodCriticalPods.
   */
  readonly shutdownGracePeriodByPodPriority?:
    | ReadonlyArray<{
        /** The lowest priority that this entry covers. It covers those up to the next entry's. */
        readonly priority?: number | Unset;
        /** How many seconds these pods get to stop. */
        readonly shutdownGracePeriodSeconds?: number | Unset;
        /** A field that tkadm does not know is passed on as it is. */
        readonly [field: string]: unknown;
      }>
    | Unset;
  /** The last part of shutdownGracePeriod, which is kept for critical pods. Default: 0s. */
  readonly shutdownGracePeriodCriticalPods?: string | Unset;
  /**
   * When a container runs out of memory, kill one process instead of all. Default: false on cgroup
   * v2. On cgroup v1 it cannot be false.
   */
  readonly singleProcessOOMKill?: boolean | Unset;
  /**
   * The folder of static pods' manifests, which include the control plane's. tkadm's default:
   * /etc/kubernetes/manifests.
   */
  readonly staticPodPath?: string | Unset;
  /** A URL that serves manifests of static pods. */
  readonly staticPodURL?: string | Unset;
  /** HTTP headers for the requests to staticPodURL, each with a list of values. */
  readonly staticPodURLHeader?: Readonly<Record<string, ReadonlyArray<string> | Unset>> | Unset;
  /** Deprecated, and has no effect. It was meant to close idle exec and port-forward sessions. */
  readonly streamingConnectionIdleTimeout?: string | Unset;
  /** The longest time between two checks that the containers match their pod. Default: 1m. */
  readonly syncFrequency?: string | Unset;
  /** The absolute name of a cgroup for all processes that are in no other. It needs cgroupRoot. */
  readonly systemCgroups?: string | Unset;
  /** What is kept from pods for the operating system, such as cpu: 200m and memory: 500Mi. */
  readonly systemReserved?: Readonly<Record<string, string | Unset>> | Unset;
  /** The cgroup that is held to systemReserved, if enforceNodeAllocatable asks for that. */
  readonly systemReservedCgroup?: string | Unset;
  /**
   * A PEM file with the kubelet's serving certificate, followed by any CAs. Default: a self-signed
   * certificate.
   */
  readonly tlsCertFile?: string | Unset;
  /**
   * The cipher suites that the kubelet's API allows below TLS 1.3, by their names in Go. Default:
   * Go's own.
   */
  readonly tlsCipherSuites?: ReadonlyArray<string> | Unset;
  /**
   * The key exchanges that the kubelet's API allows, by their CurveID numbers in Go, in any order.
   * Default: Go's own.
   */
  readonly tlsCurvePreferences?: ReadonlyArray<number> | Unset;
  /**
   * The oldest TLS version that the kubelet's API allows, such as VersionTLS13. Default:
   * VersionTLS12.
   */
  readonly tlsMinVersion?: string | Unset;
  /** The file with the private key for tlsCertFile. */
  readonly tlsPrivateKeyFile?: string | Unset;
  /**
   * How strictly a pod's CPUs, memory and devices must share NUMA nodes: none, best-effort,
   * restricted or single-numa-node. Default: none.
   */
  readonly topologyManagerPolicy?: string | Unset;
  /** Options of topologyManagerPolicy, such as prefer-closest-numa-nodes: "true". */
  readonly topologyManagerPolicyOptions?: Readonly<Record<string, string | Unset>> | Unset;
  /**
   * Whether topologyManagerPolicy aligns each container or the whole pod: container or pod. Default:
   * container.
   */
  readonly topologyManagerScope?: string | Unset;
  /** Send traces of the kubelet's work to an OpenTelemetry collector. */
  readonly tracing?:
    | {
        /** host:port of the collector's gRPC service. The connection has no TLS. Default: localhost:4317. */
        readonly endpoint?: string | Unset;
        /** How many of a million spans are sampled. Default: 0, so only those whose parent is sampled. */
        readonly samplingRatePerMillion?: number | Unset;
        /** A field that tkadm does not know is passed on as it is. */
        readonly [field: string]: unknown;
      }
    | Unset;
  /** Settings for pods that have a user namespace of their own. */
  readonly userNamespaces?:
    | {
        /** How many user and group IDs each such pod gets, as a multiple of 65536. Default: 65536. */
        readonly idsPerPod?: number | Unset;
        /** A field that tkadm does not know is passed on as it is. */
        readonly [field: string]: unknown;
      }
    | Unset;
  /**
   * Where the kubelet looks for FlexVolume drivers. Default:
   * /usr/libexec/kubernetes/kubelet-plugins/volume/exec/.
   */
  readonly volumePluginDir?: string | Unset;
  /** How often the disk usage of pods' volumes is measured. Default: 1m. */
  readonly volumeStatsAggPeriod?: string | Unset;
  /** A field that tkadm does not know is passed on as it is. */
  readonly [field: string]: unknown;
}
