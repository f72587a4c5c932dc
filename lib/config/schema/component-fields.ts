import { nearest } from '../../errors/nearest.js';
import type { Report } from '../report.js';
import { DOCUMENT_TYPES, type DocumentName } from './documents.js';

/** The top-level fields as of Kubernetes 1.34. */
const KNOWN_FIELDS: Partial<Record<DocumentName, string>> = {
  kubelet: `
  address allowedUnsafeSysctls authentication authorization cgroupDriver cgroupRoot cgroupsPerQOS clusterDNS
  clusterDomain configMapAndSecretChangeDetectionStrategy containerLogMaxFiles containerLogMaxSize
  containerLogMaxWorkers containerLogMonitorInterval containerRuntimeEndpoint contentType cpuCFSQuota
  cpuCFSQuotaPeriod cpuManagerPolicy cpuManagerPolicyOptions cpuManagerReconcilePeriod crashLoopBackOff
  enableContentionProfiling enableControllerAttachDetach enableDebugFlagsHandler enableDebuggingHandlers
  enableProfilingHandler enableServer enableSystemLogHandler enableSystemLogQuery enforceNodeAllocatable eventBurst
  eventRecordQPS evictionHard evictionMaxPodGracePeriod evictionMinimumReclaim evictionPressureTransitionPeriod
  evictionSoft evictionSoftGracePeriod failCgroupV1 failSwapOn featureGates fileCheckFrequency hairpinMode
  healthzBindAddress healthzPort httpCheckFrequency imageGCHighThresholdPercent imageGCLowThresholdPercent
  imageMaximumGCAge imageMinimumGCAge imagePullCredentialsVerificationPolicy imageServiceEndpoint iptablesDropBit
  iptablesMasqueradeBit kernelMemcgNotification kubeAPIBurst kubeAPIQPS kubeReserved kubeReservedCgroup
  kubeletCgroups localStorageCapacityIsolation logging makeIPTablesUtilChains maxOpenFiles maxParallelImagePulls
  maxPods memoryManagerPolicy memorySwap memoryThrottlingFactor mergeDefaultEvictionSettings
  nodeLeaseDurationSeconds nodeStatusMaxImages nodeStatusReportFrequency nodeStatusUpdateFrequency oomScoreAdj
  podCIDR podLogsDir podPidsLimit podsPerCore port preloadedImagesVerificationAllowlist protectKernelDefaults
  providerID qosReserved readOnlyPort registerNode registerWithTaints registryBurst registryPullQPS reservedMemory
  reservedSystemCPUs resolvConf rotateCertificates runOnce runtimeRequestTimeout seccompDefault serializeImagePulls
  serverTLSBootstrap showHiddenMetricsForVersion shutdownGracePeriod shutdownGracePeriodByPodPriority
  shutdownGracePeriodCriticalPods singleProcessOOMKill staticPodPath staticPodURL staticPodURLHeader
  streamingConnectionIdleTimeout syncFrequency systemCgroups systemReserved systemReservedCgroup tlsCertFile
  tlsCipherSuites tlsMinVersion tlsPrivateKeyFile topologyManagerPolicy topologyManagerPolicyOptions
  topologyManagerScope tracing userNamespaces volumePluginDir volumeStatsAggPeriod
`,
  kubeProxy: `
  bindAddress bindAddressHardFail clientConnection clusterCIDR configSyncPeriod conntrack detectLocal
  detectLocalMode enableProfiling featureGates healthzBindAddress hostnameOverride iptables ipvs logging
  metricsBindAddress mode nftables nodePortAddresses oomScoreAdj portRange showHiddenMetricsForVersion
  windowsRunAsService winkernel
`,
};

/**
 * Reports top-level fields that the kubelet or kube-proxy would pass over in silence. A later release may have added
 * one, so even a strict reading refuses only what looks like a slip for a known field.
 */
export function checkComponentFields(options: {
  name: DocumentName;
  value: Record<string, unknown>;
  report: Report;
  strict: boolean;
}): void {
  const { name, value, report, strict } = options;
  const known = KNOWN_FIELDS[name]?.trim().split(/\s+/).concat('apiVersion', 'kind');
  if (!known) return;
  for (const key of Object.keys(value).filter((field) => !known.includes(field))) {
    const guess = nearest(key, known);
    const message = `tkadm knows no such field of ${DOCUMENT_TYPES[name].kind}`;
    if (strict && guess) report.error(`${name}.${key}`, message, `Did you mean ${guess}?`);
    else report.warn(`${name}.${key}`, `${message}, and passes it on`, guess && `Did you mean ${guess}?`);
  }
}
