import * as z from 'zod/mini';
import { nearest } from '../../errors/nearest.js';
import { INEXACT_INTEGER, inexactIntegers, LARGEST_INT64 } from '../../yaml/integers.js';
import { formatPath } from '../../yaml/value.js';
import type { Report } from '../report.js';
import { DOCUMENT_TYPES, type DocumentName, type DocumentType, rawSection } from './documents.js';
import { duration, flag, integer, text } from './fields.js';

type Shape = Record<string, z.ZodMiniType>;

const number = z.optional(z.number());
const textMap = z.optional(z.record(z.string(), text));
const list = z.optional(z.array(z.unknown()));
const mapping = rawSection({});

function all(type: z.ZodMiniType, names: string): Shape {
  return Object.fromEntries(
    names
      .trim()
      .split(/\s+/)
      .map((name) => [name, type]),
  );
}

const KUBELET: Shape = {
  ...all(
    text,
    `
    address cgroupRoot configMapAndSecretChangeDetectionStrategy containerLogMaxSize contentType cpuManagerPolicy
    hairpinMode imagePullCredentialsVerificationPolicy imageServiceEndpoint kubeReservedCgroup kubeletCgroups
    memoryManagerPolicy podCIDR podLogsDir providerID reservedSystemCPUs showHiddenMetricsForVersion staticPodURL
    systemCgroups systemReservedCgroup tlsCertFile tlsMinVersion tlsPrivateKeyFile topologyManagerPolicy
    topologyManagerScope volumePluginDir`,
  ),
  ...all(
    flag,
    `
    cgroupsPerQOS cpuCFSQuota enableContentionProfiling enableControllerAttachDetach enableDebugFlagsHandler
    enableDebuggingHandlers enableProfilingHandler enableServer enableSystemLogHandler enableSystemLogQuery
    kernelMemcgNotification localStorageCapacityIsolation makeIPTablesUtilChains mergeDefaultEvictionSettings
    protectKernelDefaults registerNode runOnce seccompDefault serializeImagePulls singleProcessOOMKill`,
  ),
  ...all(
    integer,
    `
    containerLogMaxFiles containerLogMaxWorkers eventBurst eventRecordQPS evictionMaxPodGracePeriod
    imageGCHighThresholdPercent imageGCLowThresholdPercent iptablesDropBit iptablesMasqueradeBit kubeAPIBurst
    kubeAPIQPS maxParallelImagePulls nodeLeaseDurationSeconds nodeStatusMaxImages oomScoreAdj podsPerCore
    readOnlyPort registryBurst registryPullQPS`,
  ),
  ...all(number, 'maxOpenFiles memoryThrottlingFactor podPidsLimit'),
  ...all(
    duration,
    `
    containerLogMonitorInterval cpuCFSQuotaPeriod cpuManagerReconcilePeriod evictionPressureTransitionPeriod
    fileCheckFrequency httpCheckFrequency imageMaximumGCAge imageMinimumGCAge nodeStatusReportFrequency
    nodeStatusUpdateFrequency runtimeRequestTimeout shutdownGracePeriod shutdownGracePeriodCriticalPods
    streamingConnectionIdleTimeout syncFrequency volumeStatsAggPeriod`,
  ),
  ...all(
    textMap,
    `
    cpuManagerPolicyOptions evictionHard evictionMinimumReclaim evictionSoft evictionSoftGracePeriod kubeReserved
    qosReserved systemReserved topologyManagerPolicyOptions`,
  ),
  ...all(
    list,
    `
    allowedUnsafeSysctls enforceNodeAllocatable preloadedImagesVerificationAllowlist registerWithTaints
    reservedMemory shutdownGracePeriodByPodPriority tlsCipherSuites`,
  ),
  ...all(mapping, 'crashLoopBackOff logging memorySwap staticPodURLHeader tracing userNamespaces'),
};

const syncPeriods = all(duration, 'minSyncPeriod syncPeriod');
const packetFilter = { ...syncPeriods, masqueradeAll: flag, masqueradeBit: integer };

const KUBE_PROXY: Shape = {
  ...all(text, 'detectLocalMode healthzBindAddress hostnameOverride metricsBindAddress portRange'),
  ...all(flag, 'bindAddressHardFail enableProfiling windowsRunAsService'),
  ...all(mapping, 'detectLocal logging winkernel'),
  configSyncPeriod: duration,
  nodePortAddresses: list,
  oomScoreAdj: integer,
  showHiddenMetricsForVersion: text,
  conntrack: rawSection({
    ...all(integer, 'maxPerCore min'),
    ...all(duration, 'tcpCloseWaitTimeout tcpEstablishedTimeout udpStreamTimeout udpTimeout'),
    tcpBeLiberal: flag,
  }),
  iptables: rawSection({ ...packetFilter, localhostNodePorts: flag }),
  nftables: rawSection(packetFilter),
  ipvs: rawSection({
    ...syncPeriods,
    ...all(duration, 'tcpFinTimeout tcpTimeout udpTimeout'),
    excludeCIDRs: list,
    scheduler: text,
    strictARP: flag,
  }),
};

/** The fields of Kubernetes 1.34 that tkadm only passes on. Those that it reads are in `DOCUMENT_TYPES`. */
const PASSED_ON: Partial<Record<DocumentName, Shape>> = { kubelet: KUBELET, kubeProxy: KUBE_PROXY };

/** A document's type with the fields that are only passed on. It is for files: what a cluster stores is taken as it is. */
export function withComponentFields(name: DocumentName, type: DocumentType): DocumentType {
  const fields = PASSED_ON[name];
  return fields ? { ...type, schema: z.looseObject({ ...fields, ...type.schema.shape }) } : type;
}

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
  if (!PASSED_ON[name]) return;
  for (const path of inexactIntegers(value, [name])) {
    report.error(formatPath(path), INEXACT_INTEGER, `Write at most ${Number.MAX_SAFE_INTEGER}, or ${LARGEST_INT64}.`);
  }
  const known = Object.keys({ ...PASSED_ON[name], ...DOCUMENT_TYPES[name].schema.shape }).sort();
  for (const key of Object.keys(value).filter((field) => !known.includes(field))) {
    const guess = nearest(key, known);
    const message = `tkadm knows no such field of ${DOCUMENT_TYPES[name].kind}`;
    if (strict && guess) report.error(`${name}.${key}`, message, `Did you mean ${guess}?`);
    else report.warn(`${name}.${key}`, `${message}, and passes it on`, guess && `Did you mean ${guess}?`);
  }
}
