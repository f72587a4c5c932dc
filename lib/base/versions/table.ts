import { type Problem, TkadmError } from '../errors/error.js';
import { parseVersion } from './version.js';

/** The newest version that tkadm was checked against with real programs. */
export const NEWEST_VERIFIED_VERSION = 'v1.34.3';

export type FeatureGateName =
  | 'ControlPlaneKubeletLocalMode'
  | 'NodeLocalCRISocket'
  | 'PublicKeysECDSA'
  | 'RootlessControlPlane'
  | 'WaitForAllControlPlaneComponents';

/** One of kubeadm's feature gates in one release. */
export interface FeatureGate {
  /** For a removed gate, the behaviour that stayed. */
  readonly default: boolean;
  /** A locked gate may be named but not changed. A removed one may not be named. */
  readonly state: 'open' | 'deprecated' | 'locked' | 'removed';
}

/** Everything that differs between Kubernetes versions. */
export interface Release {
  /** The 34 of 1.34. */
  readonly minor: number;
  /** Whether it was checked against real programs, rather than taken from release notes. */
  readonly verified: boolean;
  readonly etcdTag: string;
  readonly coreDnsTag: string;
  readonly pauseTag: string;
  readonly featureGates: Readonly<Record<FeatureGateName, FeatureGate>>;
  /** Flags, without dashes, that stop a kubelet of this version from starting. Look up the kubelet's own version. */
  readonly removedKubeletFlags: readonly string[];
  /** Whether a kubelet of this version needs `failCgroupV1: false` to start on cgroup v1. */
  readonly kubeletFailsOnCgroupV1: boolean;
  /** Whether the controller manager mounts the flex-volume directory. */
  readonly flexVolumeMount: boolean;
  /**
   * How the API server's kubelet client gets its rights: its certificate is in `kubeadm:cluster-admins`, or the
   * ClusterRoleBinding `kubeadm:apiserver-kubelet-client` gives its user `system:kubelet-api-admin`.
   */
  readonly kubeletClientRights: 'admin-group' | 'role-binding';
  /** Whether external etcd has `httpEndpoints`. */
  readonly etcdHttpEndpoints: boolean;
  /** Whether an etcd whose image tag names no version gets the flags of 3.6, rather than their experimental forms. */
  readonly etcdStableFlags: boolean;
  /** Whether preflight warns of a container runtime without the CRI call `RuntimeConfig`. */
  readonly checksRuntimeConfig: boolean;
  /** The `mode` in a generated kube-proxy config. An empty one leaves the choice to kube-proxy. */
  readonly kubeProxyMode: '' | 'iptables';
  readonly patchTargets: readonly string[];
  /** Service accounts in kube-system that the controller manager makes with its usual flags. It need not be all. */
  readonly controllerAccounts: readonly string[];
}

const CONTROLLER_ACCOUNTS = [
  'attachdetach-controller',
  'bootstrap-signer',
  'certificate-controller',
  'clusterrole-aggregation-controller',
  'cronjob-controller',
  'daemon-set-controller',
  'deployment-controller',
  'disruption-controller',
  'endpoint-controller',
  'endpointslice-controller',
  'endpointslicemirroring-controller',
  'ephemeral-volume-controller',
  'expand-controller',
  'generic-garbage-collector',
  'horizontal-pod-autoscaler',
  'job-controller',
  'legacy-service-account-token-cleaner',
  'namespace-controller',
  'node-controller',
  'persistent-volume-binder',
  'pod-garbage-collector',
  'pv-protection-controller',
  'pvc-protection-controller',
  'replicaset-controller',
  'replication-controller',
  'resourcequota-controller',
  'root-ca-cert-publisher',
  'service-account-controller',
  'service-cidrs-controller',
  'statefulset-controller',
  'token-cleaner',
  'ttl-after-finished-controller',
  'ttl-controller',
  'validatingadmissionpolicy-status-controller',
];

const V1_34: Release = {
  minor: 34,
  verified: true,
  etcdTag: '3.6.5-0',
  coreDnsTag: 'v1.12.1',
  pauseTag: '3.10.1',
  featureGates: {
    ControlPlaneKubeletLocalMode: { default: true, state: 'open' },
    NodeLocalCRISocket: { default: true, state: 'open' },
    PublicKeysECDSA: { default: false, state: 'deprecated' },
    RootlessControlPlane: { default: false, state: 'deprecated' },
    WaitForAllControlPlaneComponents: { default: true, state: 'locked' },
  },
  removedKubeletFlags: [],
  kubeletFailsOnCgroupV1: false,
  flexVolumeMount: true,
  kubeletClientRights: 'admin-group',
  etcdHttpEndpoints: false,
  etcdStableFlags: false,
  checksRuntimeConfig: false,
  kubeProxyMode: '',
  patchTargets: [
    'kube-apiserver',
    'kube-controller-manager',
    'kube-scheduler',
    'etcd',
    'kubeletconfiguration',
    'corednsdeployment',
  ],
  controllerAccounts: CONTROLLER_ACCOUNTS,
};

/** As kubeadm 1.34 makes a 1.33 cluster. */
const V1_33: Release = { ...V1_34, minor: 33, etcdTag: '3.5.24-0' };

const V1_35: Release = {
  ...V1_34,
  minor: 35,
  verified: false,
  etcdTag: '3.6.6-0',
  coreDnsTag: 'v1.13.1',
  featureGates: {
    ...V1_34.featureGates,
    ControlPlaneKubeletLocalMode: { default: true, state: 'locked' },
    WaitForAllControlPlaneComponents: { default: true, state: 'removed' },
  },
  removedKubeletFlags: ['pod-infra-container-image'],
  kubeletFailsOnCgroupV1: true,
  etcdHttpEndpoints: true,
  checksRuntimeConfig: true,
};

const V1_36: Release = {
  ...V1_35,
  minor: 36,
  etcdTag: '3.6.8-0',
  coreDnsTag: 'v1.14.2',
  pauseTag: '3.10.2',
  featureGates: {
    ...V1_35.featureGates,
    ControlPlaneKubeletLocalMode: { default: true, state: 'removed' },
    NodeLocalCRISocket: { default: true, state: 'locked' },
  },
  flexVolumeMount: false,
  etcdStableFlags: true,
};

const V1_37: Release = {
  ...V1_36,
  minor: 37,
  etcdTag: '3.7.0-0',
  coreDnsTag: 'v1.14.6',
  featureGates: {
    ...V1_36.featureGates,
    NodeLocalCRISocket: { default: true, state: 'removed' },
    PublicKeysECDSA: { default: false, state: 'removed' },
  },
  kubeletClientRights: 'role-binding',
  kubeProxyMode: 'iptables',
  patchTargets: [...V1_36.patchTargets, 'kubeproxydaemonset'],
};

/** Oldest first. */
const RELEASES = [V1_33, V1_34, V1_35, V1_36, V1_37] as const;

/** By minor version, the patch release that took the kubelet client out of the admin group. */
const ROLE_BINDING_SINCE: Readonly<Record<number, number>> = { 33: 12, 34: 8, 35: 5, 36: 1 };

function rowFor(version: string): Release | undefined {
  const { major, minor, patch } = parseVersion(version);
  if (major !== 1) return major > 1 ? V1_37 : undefined;
  const row = RELEASES.findLast((release) => release.minor <= minor);
  const backported = patch >= (ROLE_BINDING_SINCE[minor] ?? Number.POSITIVE_INFINITY);
  return row && backported ? { ...row, kubeletClientRights: 'role-binding' } : row;
}

/** What is particular to an exact version. One above the table gets the newest row, and one below it is refused. */
export function releaseFor(kubernetesVersion: string): Release {
  const release = rowFor(kubernetesVersion);
  if (release) return release;
  throw new TkadmError({
    code: 'unsupported-version',
    message: `Kubernetes ${kubernetesVersion} is older than 1.${V1_33.minor}, the oldest that tkadm supports`,
    hint: `Use 1.${V1_33.minor} or later. An older cluster needs the kubeadm of its own version.`,
  });
}

/** Whether an exact version is new enough for tkadm. */
export function isSupported(kubernetesVersion: string): boolean {
  return rowFor(kubernetesVersion) !== undefined;
}

/** The row for a kubelet, which may be older than any supported control plane. */
export function releaseForKubelet(kubeletVersion: string): Release {
  return rowFor(kubeletVersion) ?? V1_33;
}

/** What to tell the user about a version that tkadm was not checked against. */
export function unverifiedWarning(kubernetesVersion: string): Problem | undefined {
  const release = releaseFor(kubernetesVersion);
  if (release.verified) return undefined;
  const { major, minor } = parseVersion(kubernetesVersion);
  const basis =
    major === 1 && minor === release.minor
      ? 'its settings come from release notes'
      : `it is treated as 1.${release.minor}, the newest that tkadm knows`;
  return {
    message: `tkadm is not verified with Kubernetes ${major}.${minor}: ${basis}`,
    hint: `Try it on a spare cluster first. The newest verified version is ${NEWEST_VERIFIED_VERSION}.`,
  };
}
