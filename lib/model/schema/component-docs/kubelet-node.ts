import type { FieldDocs } from './shared.js';

/** The kubelet as a server, as a client of the API, and as a process on its node. */
export const KUBELET_NODE_DOCS: FieldDocs = {
  address: "The IP address that the kubelet's API listens on. Default: 0.0.0.0, which is every interface.",
  authentication: 'How the kubelet finds out who is calling its API.',
  'authentication.anonymous': 'Callers that have no credentials.',
  'authentication.anonymous.enabled': 'Let such callers in as the user system:anonymous. Default: false.',
  'authentication.webhook': 'Callers that have a bearer token.',
  'authentication.webhook.cacheTTL': "How long the API server's verdict on a token is remembered. Default: 2m.",
  'authentication.webhook.enabled': 'Accept tokens, and have the API server check them. Default: true.',
  'authentication.x509': 'Callers that have a client certificate.',
  'authentication.x509.clientCAFile':
    "A PEM file of the CAs whose client certificates are accepted. tkadm's default: ca.crt in certificatesDir.",
  authorization: 'How the kubelet decides what a caller of its API may do.',
  'authorization.mode':
    'Webhook asks the API server, and AlwaysAllow lets every authenticated caller do anything. Default: Webhook.',
  'authorization.webhook': "How long the API server's decisions are remembered.",
  'authorization.webhook.cacheAuthorizedTTL': 'How long a permission is remembered. Default: 5m.',
  'authorization.webhook.cacheUnauthorizedTTL': 'How long a refusal is remembered. Default: 30s.',
  containerRuntimeEndpoint:
    "The container runtime's socket, such as unix:///run/containerd/containerd.sock. To choose it for a node, set nodeRegistration.criSocket.",
  contentType: 'The encoding of requests to the API server. Default: application/vnd.kubernetes.protobuf.',
  enableContentionProfiling: 'Also profile where the kubelet blocks. It needs enableDebuggingHandlers. Default: false.',
  enableControllerAttachDetach:
    "Leave it to the controller manager to attach and detach this node's volumes, as CSI requires. Default: true.",
  enableDebugFlagsHandler: 'Serve /debug/flags/v, which changes the log level while the kubelet runs. Default: true.',
  enableDebuggingHandlers: 'Serve what kubectl logs, exec, attach and port-forward need. Default: true.',
  enableProfilingHandler: "Serve Go's profiles under /debug/pprof. Default: true.",
  enableServer: "Serve the kubelet's HTTPS API. This does not affect readOnlyPort. Default: true.",
  enableSystemLogHandler: "Serve the node's log files under /logs. Default: true.",
  enableSystemLogQuery:
    "Let callers of /logs query the logs of the node's services. It needs enableSystemLogHandler. Default: false.",
  eventBurst: 'How many events may be sent at once, above the rate of eventRecordQPS. Default: 100.',
  eventRecordQPS: 'How many events the kubelet may create in a second. 0 is no limit. Default: 50.',
  failCgroupV1: 'Refuse to start on a host with cgroup v1. Default: true from Kubernetes 1.35 on, and false before.',
  failSwapOn: 'Refuse to start on a host that has swap turned on. Default: true.',
  healthzBindAddress: 'The IP address that /healthz listens on. Default: 127.0.0.1.',
  healthzPort: 'The port of /healthz. 0 turns it off. Default: 10248.',
  imageServiceEndpoint: "The socket of the service that handles images. Default: the container runtime's.",
  iptablesDropBit: 'Deprecated, and has no effect.',
  iptablesMasqueradeBit: 'Deprecated, and has no effect.',
  kubeAPIBurst: 'How many requests may go to the API server at once, above the rate of kubeAPIQPS. Default: 100.',
  kubeAPIQPS: 'How many requests the kubelet may send to the API server in a second. Default: 50.',
  makeIPTablesUtilChains:
    'Create the chain KUBE-IPTABLES-HINT, from which other programs learn which iptables the host uses. Default: true.',
  maxOpenFiles: "The kubelet's own limit on open files. Default: 1000000.",
  nodeLeaseDurationSeconds:
    "How many seconds the node's Lease lasts. The kubelet renews it as a heartbeat. Default: 40.",
  nodeStatusMaxImages: "How many images the Node's status lists. -1 lists all, and 0 none. Default: 50.",
  nodeStatusReportFrequency:
    "How often the node's status is sent when it has not changed. Default: nodeStatusUpdateFrequency if that is set, and otherwise 5m.",
  nodeStatusUpdateFrequency:
    "How often the kubelet checks the node's status, and sends it if it has changed. Default: 10s.",
  oomScoreAdj: 'How readily the kernel kills the kubelet when memory runs out, from -1000 to 1000. Default: -999.',
  port: "The port of the kubelet's HTTPS API. Default: 10250.",
  protectKernelDefaults:
    'Refuse to start if a kernel setting is not what the kubelet needs, instead of changing it. Default: false.',
  providerID: 'The ID by which a cloud provider knows this machine.',
  readOnlyPort: 'A port on which anyone may read from the kubelet, without credentials. Default: 0, which is off.',
  registerNode: 'Have the kubelet create its own Node object. Default: true.',
  registerWithTaints: 'Taints that the Node gets when the kubelet creates it. They do not change a Node that exists.',
  'registerWithTaints.effect':
    'What happens to pods that do not tolerate the taint: NoSchedule, PreferNoSchedule or NoExecute.',
  'registerWithTaints.key': "The taint's name, which tolerations refer to.",
  'registerWithTaints.timeAdded': "When the taint was added. The kubelet's config must leave it unset.",
  'registerWithTaints.value': "The taint's value, if it has one.",
  rotateCertificates:
    "Renew the kubelet's client certificate before it expires. tkadm always turns this on, as kubeadm does.",
  runOnce: 'Deprecated. It had the kubelet start its pods once and exit. Default: false.',
  serverTLSBootstrap:
    "Ask the cluster for the kubelet's serving certificate, instead of signing one itself. Something must approve the requests. Default: false.",
  shutdownGracePeriod:
    "How long the kubelet holds up the node's shutdown so that pods can stop. Default: 0s, which is not at all.",
  shutdownGracePeriodByPodPriority:
    'How long pods get to stop at shutdown, by their priority. It cannot be combined with shutdownGracePeriod or shutdownGracePeriodCriticalPods.',
  'shutdownGracePeriodByPodPriority.priority':
    "The lowest priority that this entry covers. It covers those up to the next entry's.",
  'shutdownGracePeriodByPodPriority.shutdownGracePeriodSeconds': 'How many seconds these pods get to stop.',
  shutdownGracePeriodCriticalPods:
    'The last part of shutdownGracePeriod, which is kept for critical pods. Default: 0s.',
  streamingConnectionIdleTimeout:
    'Deprecated, and has no effect. It was meant to close idle exec and port-forward sessions.',
  tlsCertFile:
    "A PEM file with the kubelet's serving certificate, followed by any CAs. Default: a self-signed certificate.",
  tlsCipherSuites:
    "The cipher suites that the kubelet's API allows below TLS 1.3, by their names in Go. Default: Go's own.",
  tlsCurvePreferences:
    "The key exchanges that the kubelet's API allows, by their CurveID numbers in Go, in any order. Default: Go's own.",
  tlsMinVersion: "The oldest TLS version that the kubelet's API allows, such as VersionTLS13. Default: VersionTLS12.",
  tlsPrivateKeyFile: 'The file with the private key for tlsCertFile.',
  volumePluginDir:
    'Where the kubelet looks for FlexVolume drivers. Default: /usr/libexec/kubernetes/kubelet-plugins/volume/exec/.',
};
