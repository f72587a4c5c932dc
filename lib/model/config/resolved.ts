import type { V1EnvVar } from '@kubernetes/client-node';
import type { KubeconfigEntry } from '../kubeconfig/document.js';
import type { Patch } from '../patches/patch.js';
import type { KeyAlgorithm } from '../pki/keys.js';
import type { Config } from './config.js';

/** A command-line flag without its dashes. A name may repeat, and the order counts. */
export interface Arg {
  readonly name: string;
  readonly value: string;
}

/** A file or folder of the host, and where a component sees it. */
export interface HostPathMount {
  readonly name: string;
  readonly hostPath: string;
  readonly mountPath: string;
  readonly readOnly?: boolean;
  readonly pathType?:
    | 'DirectoryOrCreate'
    | 'Directory'
    | 'FileOrCreate'
    | 'File'
    | 'Socket'
    | 'CharDevice'
    | 'BlockDevice';
}

/** What a config adds to a control-plane component. */
export interface ComponentSettings {
  readonly extraArgs?: readonly Arg[];
  readonly extraEnvs?: readonly V1EnvVar[];
  readonly extraVolumes?: readonly HostPathMount[];
}

/** Where an image comes from, if not the usual place. */
export interface ImageOverride {
  readonly imageRepository?: string;
  readonly imageTag?: string;
}

/** The etcd member that runs on each control plane. */
export interface LocalEtcd extends ImageOverride, Omit<ComponentSettings, 'extraVolumes'> {
  readonly dataDir: string;
  readonly serverCertSANs?: readonly string[];
  readonly peerCertSANs?: readonly string[];
}

/** An etcd cluster that tkadm does not run. */
export interface ExternalEtcd {
  readonly endpoints: readonly string[];
  readonly httpEndpoints?: readonly string[];
  readonly caFile?: string;
  readonly certFile?: string;
  readonly keyFile?: string;
}

/** A v1beta4 ClusterConfiguration with its defaults filled in: what the cluster stores in `kubeadm-config`. */
export interface ResolvedCluster {
  /** Exact, with its `v`. */
  readonly kubernetesVersion: string;
  readonly clusterName: string;
  readonly controlPlaneEndpoint?: string;
  readonly certificatesDir: string;
  readonly imageRepository: string;
  readonly encryptionAlgorithm: KeyAlgorithm;
  /** Go durations, such as `8760h0m0s`. */
  readonly certificateValidityPeriod: string;
  readonly caCertificateValidityPeriod: string;
  readonly featureGates?: Readonly<Record<string, boolean>>;
  readonly networking: { readonly dnsDomain: string; readonly serviceSubnet: string; readonly podSubnet?: string };
  /** Exactly one of the two is set. */
  readonly etcd: { readonly local?: LocalEtcd; readonly external?: ExternalEtcd };
  readonly apiServer: ComponentSettings & { readonly certSANs?: readonly string[] };
  readonly controllerManager: ComponentSettings;
  readonly scheduler: ComponentSettings;
  readonly dns: ImageOverride & { readonly disabled?: boolean };
  readonly proxy: { readonly disabled?: boolean };
}

/** A Node's taint. */
export interface Taint {
  readonly key: string;
  readonly value?: string;
  readonly effect: string;
  readonly timeAdded?: string;
}

/** A bootstrap token to create. */
export interface TokenSettings {
  /** Absent when one is to be generated. */
  readonly token?: string;
  readonly description?: string;
  /** A Go duration; zero never expires. Absent only when `expires` is set. */
  readonly ttl?: string;
  /** RFC 3339. */
  readonly expires?: string;
  readonly usages: readonly string[];
  readonly groups: readonly string[];
}

/** How a joining node finds the cluster and comes to trust it. Exactly one of the first two is set. */
export interface Discovery {
  readonly bootstrapToken?: {
    readonly token: string;
    readonly apiServerEndpoint: string;
    readonly caCertHashes: readonly string[];
    readonly unsafeSkipCAVerification: boolean;
  };
  readonly file?: { readonly kubeConfigPath: string };
  readonly tlsBootstrapToken?: string;
}

/** In milliseconds. */
export interface Timeouts {
  readonly controlPlaneComponentHealthCheck: number;
  readonly kubeletHealthCheck: number;
  readonly kubernetesAPICall: number;
  readonly etcdAPICall: number;
  readonly tlsBootstrap: number;
  readonly discovery: number;
  readonly upgradeManifests: number;
}

/** What is true of this node alone, whichever document it came from. */
export interface ResolvedNode {
  /** Empty in a run that is aimed at a cluster from a host that is none of its control planes, unless the config names one. */
  readonly name: string;
  /** @internal The run's host is none of the cluster's control planes, so its files and services say nothing of the cluster. */
  readonly isElsewhere?: boolean;
  /** The list is open. */
  readonly role: 'control-plane' | 'worker' | 'etcd';
  /** With its scheme: `unix:///var/run/containerd/containerd.sock`. */
  readonly criSocket: string;
  readonly taints: readonly Taint[];
  readonly kubeletExtraArgs: readonly Arg[];
  /** In lower case. */
  readonly ignorePreflightErrors: readonly string[];
  readonly imagePullPolicy: 'Always' | 'IfNotPresent' | 'Never';
  readonly imagePullSerial: boolean;
  /** The address is in its canonical form, and empty on a worker. */
  readonly localAPIEndpoint: { readonly advertiseAddress: string; readonly bindPort: number };
  readonly patchesDirectory?: string;
  /** @internal Those of the TkadmConfiguration. They apply after the folder's. */
  readonly inlinePatches?: readonly Patch[];
  /** @internal Given patches replace only the remembered ones of the same target. Otherwise they replace all. */
  readonly keepsOtherPatches?: boolean;
  /** @internal The patches that the node was last set up with. They apply unless others are given. */
  readonly rememberedPatches?: readonly Patch[];
  /** The host's proxy variables, which the control plane's pods inherit. */
  readonly proxyVariables?: readonly V1EnvVar[];
  readonly timeouts: Timeouts;
  readonly skipPhases: readonly string[];
  readonly certificateKey?: string;
  /** Empty except on init. */
  readonly bootstrapTokens: readonly TokenSettings[];
  /** Set only on a node that joins. */
  readonly join?: {
    readonly discovery: Discovery;
    readonly caCertPath: string;
    /** The cluster and the credentials that discovery came to. */
    readonly discovered?: KubeconfigEntry;
  };
}

/** The configuration that phases read: defaulted, validated and read-only. */
export interface ResolvedConfig {
  readonly cluster: ResolvedCluster;
  readonly node: ResolvedNode;
  /** What the user wrote, with its positions. The kubelet's and kube-proxy's documents are here, raw. */
  readonly given: Config;
}
