// The fields in which 0, `0s` or false means the same as no value, since Kubernetes cannot tell the two apart there.
// kubeadm writes some of them out and drops the others. Anywhere else, as in `conntrack.maxPerCore: 0`, zero is a setting.

const KUBELET = `
  authentication.webhook.cacheTTL authorization.webhook.cacheAuthorizedTTL authorization.webhook.cacheUnauthorizedTTL
  cpuManagerReconcilePeriod enableContentionProfiling eventBurst evictionMaxPodGracePeriod
  evictionPressureTransitionPeriod fileCheckFrequency httpCheckFrequency imageMaximumGCAge imageMinimumGCAge
  kernelMemcgNotification kubeAPIBurst maxOpenFiles maxPods nodeLeaseDurationSeconds nodeStatusReportFrequency
  nodeStatusUpdateFrequency podsPerCore port protectKernelDefaults readOnlyPort registryBurst runOnce
  runtimeRequestTimeout serverTLSBootstrap shutdownGracePeriod shutdownGracePeriodCriticalPods
  streamingConnectionIdleTimeout syncFrequency volumeStatsAggPeriod`;

const KUBE_PROXY = `
  bindAddressHardFail clientConnection.burst clientConnection.qps configSyncPeriod conntrack.tcpBeLiberal
  conntrack.udpStreamTimeout conntrack.udpTimeout enableProfiling iptables.masqueradeAll iptables.minSyncPeriod
  iptables.syncPeriod ipvs.minSyncPeriod ipvs.strictARP ipvs.syncPeriod ipvs.tcpFinTimeout ipvs.tcpTimeout
  ipvs.udpTimeout nftables.masqueradeAll nftables.minSyncPeriod nftables.syncPeriod windowsRunAsService
  winkernel.enableDSR winkernel.forwardHealthCheckVip`;

const FIELDS = `${KUBELET} ${KUBE_PROXY}`.trim().split(/\s+/);
/** The logging settings that both have, and a pod's probes. */
const SECTIONS = /^(logging|livenessProbe|readinessProbe|startupProbe)\./;

/** @param path a field's keys, with dots between them */
export function isZeroUnset(path: string): boolean {
  return FIELDS.includes(path) || SECTIONS.test(path);
}
