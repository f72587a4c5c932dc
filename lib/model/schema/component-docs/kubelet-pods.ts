import type { FieldDocs } from './shared.js';

/** How the kubelet runs pods, and looks after their images and logs. */
export const KUBELET_POD_DOCS: FieldDocs = {
  allowedUnsafeSysctls:
    'Sysctls that pods may set besides the safe ones. A name may end in a star, as in `kernel.msg*`.',
  clusterDNS: "The DNS servers that pods use. tkadm's default: the tenth address of the service range.",
  clusterDomain: "The cluster's domain, which pods search for names. tkadm's default: networking.dnsDomain.",
  configMapAndSecretChangeDetectionStrategy:
    "How the kubelet notices changes to pods' ConfigMaps and Secrets: Watch, Cache (for a while) or Get (each time). Default: Watch.",
  containerLogMaxFiles: 'How many log files are kept for each container. Default: 5.',
  containerLogMaxSize: "The size at which a container's log file is rotated. Default: 10Mi.",
  containerLogMaxWorkers: 'How many log files may be rotated at the same time. Default: 1.',
  containerLogMonitorInterval: 'How often the kubelet looks for log files to rotate. Default: 10s.',
  crashLoopBackOff: 'How the kubelet delays the restarts of a container that keeps failing.',
  'crashLoopBackOff.maxContainerRestartPeriod':
    'The longest delay before a restart, from 1s to 5m. It needs the feature gate KubeletCrashLoopBackOffMax. Default: 5m.',
  defaultPodSysctls:
    'Sysctls that every pod gets, unless it sets them itself. It needs the feature gate DefaultPodSysctls.',
  fileCheckFrequency: 'How often staticPodPath is read again. Default: 20s.',
  hairpinMode:
    'How a pod reaches itself through its own Service: promiscuous-bridge, hairpin-veth or none. Default: promiscuous-bridge.',
  httpCheckFrequency: 'How often staticPodURL is fetched again. Default: 20s.',
  imageGCHighThresholdPercent: 'How full the disk may get, in percent, before unused images are deleted. Default: 85.',
  imageGCLowThresholdPercent:
    'How full the disk should be, in percent, after unused images are deleted. It must be below imageGCHighThresholdPercent. Default: 80.',
  imageMaximumGCAge:
    'Delete an image that has been unused for this long, even if the disk has room. Default: 0s, which is never.',
  imageMinimumGCAge: 'How old an unused image must be before it may be deleted. Default: 2m.',
  imagePullCredentialsVerificationPolicy:
    'Whether a pod must prove its right to an image that is already on the node: NeverVerify, NeverVerifyPreloadedImages, NeverVerifyAllowlistedImages or AlwaysVerify. It needs the feature gate KubeletEnsureSecretPulledImages. Default: NeverVerifyPreloadedImages.',
  maxParallelImagePulls:
    'How many images may be pulled at the same time. More than 1 conflicts with serializeImagePulls: true. Default: no limit.',
  maxPods: 'How many pods the node may run. Default: 110.',
  podCIDR: "The range of pod addresses for a kubelet without a cluster. In a cluster, the Node's own range is used.",
  podLogsDir: "Where pods' log files are kept. Default: /var/log/pods.",
  podsPerCore: 'How many pods the node may run for each CPU core, within maxPods. Default: 0, which is no limit.',
  preloadedImagesVerificationAllowlist:
    'The images that need no proof under the policy NeverVerifyAllowlistedImages, without tag or digest. The last part of a path may be a star.',
  registryBurst: 'How many image pulls may start at once, above the rate of registryPullQPS. Default: 10.',
  registryPullQPS: 'How many image pulls may start in a second. 0 is no limit. Default: 5.',
  resolvConf:
    "The file that pods' DNS settings start from. An empty string means none. Default: /etc/resolv.conf, or systemd-resolved's own file where tkadm finds that service running.",
  runtimeRequestTimeout:
    'How long a call to the container runtime may take. Pulls, logs, exec and attach are exempt. Default: 2m.',
  seccompDefault: "Give the runtime's default seccomp profile to containers that name none. Default: false.",
  serializeImagePulls: 'Pull one image at a time. Default: true, unless maxParallelImagePulls is 2 or more.',
  staticPodPath:
    "The folder of static pods' manifests, which include the control plane's. tkadm's default: /etc/kubernetes/manifests.",
  staticPodURL: 'A URL that serves manifests of static pods.',
  staticPodURLHeader: 'HTTP headers for the requests to staticPodURL, each with a list of values.',
  syncFrequency: 'The longest time between two checks that the containers match their pod. Default: 1m.',
  tracing: "Send traces of the kubelet's work to an OpenTelemetry collector.",
  'tracing.endpoint': "host:port of the collector's gRPC service. The connection has no TLS. Default: localhost:4317.",
  'tracing.samplingRatePerMillion':
    'How many of a million spans are sampled. Default: 0, so only those whose parent is sampled.',
  userNamespaces: 'Settings for pods that have a user namespace of their own.',
  'userNamespaces.idsPerPod': 'How many user and group IDs each such pod gets, as a multiple of 65536. Default: 65536.',
  volumeStatsAggPeriod: "How often the disk usage of pods' volumes is measured. Default: 1m.",
};
