// The fields of the kubelet's and kube-proxy's configs, up to Kubernetes 1.37.
// Each needs a description in ./component-docs. The JSON Schema and the types in ./generated are made from both.

import type { RawDocument } from '../../base/yaml/value.js';
import { fields, type GoFields, inGoForm, struct } from './go-types.js';

const TEXTS = { list: 'text' } as const;

const LOG_OUTPUT = struct(fields('unless-zero', 'flag', 'splitStream'), fields('always', 'quantity', 'infoBufferSize'));
const VERBOSITY = fields('always', 'integer', 'verbosity');
const LOGGING = struct(
  VERBOSITY,
  fields('unless-zero', 'text', 'format'),
  fields('always', 'interval', 'flushFrequency'),
  fields('unless-zero', { list: struct(VERBOSITY, fields('always', 'text', 'filePattern')) }, 'vmodule'),
  fields('always', struct(fields('always', LOG_OUTPUT, 'json text')), 'options'),
);
const SHARED = { ...fields('always', LOGGING, 'logging'), ...fields('unless-zero', { map: 'flag' }, 'featureGates') };

const ENABLED = fields('when-set', 'flag', 'enabled');
const AUTHENTICATION = struct(
  fields('always', struct(ENABLED), 'anonymous'),
  fields('always', struct(ENABLED, fields('always', 'duration', 'cacheTTL')), 'webhook'),
  fields('always', struct(fields('unless-zero', 'text', 'clientCAFile')), 'x509'),
);
const AUTHORIZATION = struct(
  fields('unless-zero', 'text', 'mode'),
  fields('always', struct(fields('always', 'duration', 'cacheAuthorizedTTL cacheUnauthorizedTTL')), 'webhook'),
);
const TAINT = struct(fields('always', 'text', 'effect key'), fields('unless-zero', 'text', 'timeAdded value'));
const RESERVATION = struct(fields('always', 'integer', 'numaNode'), fields('or-null', { map: 'quantity' }, 'limits'));
const GRACE_PERIOD = struct(fields('always', 'integer', 'priority shutdownGracePeriodSeconds'));
const TRACING = struct(fields('when-set', 'text', 'endpoint'), fields('when-set', 'integer', 'samplingRatePerMillion'));

const KUBELET: GoFields = {
  ...SHARED,
  ...fields(
    'unless-zero',
    'text',
    `address cgroupDriver cgroupRoot clusterDomain configMapAndSecretChangeDetectionStrategy containerLogMaxSize
    contentType cpuManagerPolicy hairpinMode healthzBindAddress imagePullCredentialsVerificationPolicy
    imageServiceEndpoint kubeReservedCgroup kubeletCgroups memoryManagerPolicy memoryReservationPolicy podCIDR
    podLogsDir providerID reservedSystemCPUs showHiddenMetricsForVersion staticPodPath staticPodURL systemCgroups
    systemReservedCgroup tlsCertFile tlsMinVersion tlsPrivateKeyFile topologyManagerPolicy topologyManagerScope
    volumePluginDir`,
  ),
  ...fields('always', 'text', 'containerRuntimeEndpoint'),
  ...fields('when-set', 'text', 'resolvConf'),
  ...fields(
    'unless-zero',
    'flag',
    `enableContentionProfiling kernelMemcgNotification protectKernelDefaults rotateCertificates runOnce
    serverTLSBootstrap`,
  ),
  ...fields(
    'when-set',
    'flag',
    `cgroupsPerQOS cpuCFSQuota enableControllerAttachDetach enableDebugFlagsHandler enableDebuggingHandlers
    enableProfilingHandler enableServer enableSystemLogHandler enableSystemLogQuery failCgroupV1 failSwapOn
    localStorageCapacityIsolation makeIPTablesUtilChains mergeDefaultEvictionSettings registerNode seccompDefault
    serializeImagePulls singleProcessOOMKill`,
  ),
  ...fields(
    'unless-zero',
    'integer',
    `eventBurst evictionMaxPodGracePeriod kubeAPIBurst maxPods nodeLeaseDurationSeconds podsPerCore port readOnlyPort
    registryBurst`,
  ),
  ...fields(
    'when-set',
    'integer',
    `containerLogMaxFiles containerLogMaxWorkers eventRecordQPS healthzPort imageGCHighThresholdPercent
    imageGCLowThresholdPercent iptablesDropBit iptablesMasqueradeBit kubeAPIQPS maxParallelImagePulls
    nodeStatusMaxImages oomScoreAdj registryPullQPS`,
  ),
  ...fields('unless-zero', 'number', 'maxOpenFiles'),
  ...fields('when-set', 'number', 'memoryThrottlingFactor podPidsLimit'),
  ...fields(
    'always',
    'duration',
    `cpuManagerReconcilePeriod evictionPressureTransitionPeriod fileCheckFrequency httpCheckFrequency imageMaximumGCAge
    imageMinimumGCAge nodeStatusReportFrequency nodeStatusUpdateFrequency runtimeRequestTimeout shutdownGracePeriod
    shutdownGracePeriodCriticalPods streamingConnectionIdleTimeout syncFrequency volumeStatsAggPeriod`,
  ),
  ...fields('when-set', 'duration', 'containerLogMonitorInterval cpuCFSQuotaPeriod'),
  ...fields(
    'unless-zero',
    { map: 'text' },
    `cpuManagerPolicyOptions defaultPodSysctls evictionMinimumReclaim evictionSoft evictionSoftGracePeriod kubeReserved
    qosReserved systemReserved topologyManagerPolicyOptions`,
  ),
  ...fields('unless-zero', { map: TEXTS }, 'staticPodURLHeader'),
  ...fields(
    'unless-zero',
    TEXTS,
    'allowedUnsafeSysctls clusterDNS preloadedImagesVerificationAllowlist tlsCipherSuites',
  ),
  // To the kubelet an empty one turns the default off. So one that a cluster has stays, and a file's is dropped on reading.
  ...fields('when-set', TEXTS, 'enforceNodeAllocatable'),
  ...fields('when-set', { map: 'text' }, 'evictionHard'),
  ...fields('unless-zero', { list: 'integer' }, 'tlsCurvePreferences'),
  ...fields('unless-zero', { list: TAINT }, 'registerWithTaints'),
  ...fields('unless-zero', { list: RESERVATION }, 'reservedMemory'),
  ...fields('unless-zero', { list: GRACE_PERIOD }, 'shutdownGracePeriodByPodPriority'),
  ...fields('always', AUTHENTICATION, 'authentication'),
  ...fields('always', AUTHORIZATION, 'authorization'),
  ...fields('always', struct(fields('when-set', 'duration', 'maxContainerRestartPeriod')), 'crashLoopBackOff'),
  ...fields('always', struct(fields('unless-zero', 'text', 'swapBehavior')), 'memorySwap'),
  ...fields('when-set', TRACING, 'tracing'),
  ...fields('when-set', struct(fields('when-set', 'integer', 'idsPerPod')), 'userNamespaces'),
};

const SYNC_PERIODS = fields('always', 'duration', 'minSyncPeriod syncPeriod');
const MASQUERADE = { ...fields('always', 'flag', 'masqueradeAll'), ...fields('or-null', 'integer', 'masqueradeBit') };
const CLIENT_CONNECTION = struct(
  fields('always', 'text', 'acceptContentTypes contentType kubeconfig'),
  fields('always', 'integer', 'burst'),
  fields('always', 'number', 'qps'),
);
const CONNTRACK = struct(
  fields('or-null', 'integer', 'maxPerCore min'),
  fields('or-null', 'duration', 'tcpCloseWaitTimeout tcpEstablishedTimeout'),
  fields('always', 'duration', 'udpStreamTimeout udpTimeout'),
  fields('always', 'flag', 'tcpBeLiberal'),
);
const IPVS = struct(
  SYNC_PERIODS,
  fields('always', 'duration', 'tcpFinTimeout tcpTimeout udpTimeout'),
  fields('or-null', TEXTS, 'excludeCIDRs'),
  fields('always', 'text', 'scheduler'),
  fields('always', 'flag', 'strictARP'),
);
const WINKERNEL = struct(
  fields('always', 'flag', 'enableDSR forwardHealthCheckVip'),
  fields('always', 'text', 'networkName rootHnsEndpointName sourceVip'),
);

const KUBE_PROXY: GoFields = {
  ...SHARED,
  ...fields(
    'always',
    'text',
    `bindAddress clusterCIDR detectLocalMode healthzBindAddress hostnameOverride metricsBindAddress mode portRange
    showHiddenMetricsForVersion`,
  ),
  ...fields('always', 'flag', 'bindAddressHardFail enableProfiling'),
  ...fields('unless-zero', 'flag', 'windowsRunAsService'),
  ...fields('always', 'duration', 'configSyncPeriod'),
  ...fields('or-null', TEXTS, 'nodePortAddresses'),
  ...fields('or-null', 'integer', 'oomScoreAdj'),
  ...fields('always', CLIENT_CONNECTION, 'clientConnection'),
  ...fields('always', CONNTRACK, 'conntrack'),
  ...fields('always', struct(fields('always', 'text', 'bridgeInterface interfaceNamePrefix')), 'detectLocal'),
  ...fields('always', struct(SYNC_PERIODS, MASQUERADE, fields('or-null', 'flag', 'localhostNodePorts')), 'iptables'),
  ...fields('always', struct(SYNC_PERIODS, MASQUERADE), 'nftables'),
  ...fields('always', IPVS, 'ipvs'),
  ...fields('always', WINKERNEL, 'winkernel'),
};

/** Fields with a few values, in which any other stops the component from starting. */
export const COMPONENT_CHOICES: Readonly<Record<string, readonly string[]>> = {
  'kubelet.cgroupDriver': ['systemd', 'cgroupfs'],
  'kubeProxy.mode': ['iptables', 'ipvs', 'nftables', 'kernelspace'],
};

/** By the document's kind. */
export const COMPONENT_FIELDS: ReadonlyMap<unknown, GoFields> = new Map([
  ['KubeletConfiguration', KUBELET],
  ['KubeProxyConfiguration', KUBE_PROXY],
]);

/**
 * The kubelet's or kube-proxy's document with the fields that kubeadm writes, which scripts edit with `sed`. It means
 * the same as before. A document of any other kind is returned as it is.
 */
export function withZeroValues(document: RawDocument, kind: unknown = document.kind): RawDocument {
  const known = COMPONENT_FIELDS.get(kind);
  return known ? (inGoForm({ fields: known }, document) as RawDocument) : document;
}
