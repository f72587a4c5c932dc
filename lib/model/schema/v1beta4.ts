import * as z from 'zod/mini';
import {
  args,
  CURRENT_API_VERSION,
  duration,
  envs,
  flag,
  gates,
  header,
  integer,
  listOf,
  pullPolicy,
  section,
  taints,
  text,
  texts,
  timestamp,
  volumes,
} from './fields.js';

export const image = { imageRepository: text, imageTag: text };
export const localEtcd = { ...image, dataDir: text, serverCertSANs: texts, peerCertSANs: texts };
export const externalEtcd = { endpoints: texts, caFile: text, certFile: text, keyFile: text };
const component = { extraArgs: args, extraEnvs: envs, extraVolumes: volumes };

/** The cluster's fields that every version of the API has. */
export const clusterBasics = {
  kubernetesVersion: text,
  clusterName: text,
  controlPlaneEndpoint: text,
  certificatesDir: text,
  imageRepository: text,
  featureGates: gates,
  networking: section({ dnsDomain: text, serviceSubnet: text, podSubnet: text }),
};

export const clusterSchema = z.strictObject({
  ...header(CURRENT_API_VERSION, 'ClusterConfiguration'),
  ...clusterBasics,
  encryptionAlgorithm: z.optional(z.enum(['RSA-2048', 'RSA-3072', 'RSA-4096', 'ECDSA-P256', 'ECDSA-P384'])),
  certificateValidityPeriod: duration,
  caCertificateValidityPeriod: duration,
  etcd: section({
    local: section({ ...localEtcd, extraArgs: args, extraEnvs: envs }),
    external: section({ ...externalEtcd, httpEndpoints: texts }),
  }),
  apiServer: section({ ...component, certSANs: texts }),
  controllerManager: section(component),
  scheduler: section(component),
  dns: section({ ...image, disabled: flag }),
  proxy: section({ disabled: flag }),
});

const timeouts = section({
  controlPlaneComponentHealthCheck: duration,
  kubeletHealthCheck: duration,
  kubernetesAPICall: duration,
  etcdAPICall: duration,
  tlsBootstrap: duration,
  discovery: duration,
  upgradeManifests: duration,
});
const imagePulls = { imagePullPolicy: pullPolicy, imagePullSerial: flag };
const localAPIEndpoint = section({ advertiseAddress: text, bindPort: integer });

export const phaseChoices = { skipPhases: texts, patches: section({ directory: text }) };
export const registrationBasics = { name: text, criSocket: text, taints, ignorePreflightErrors: texts };
export const initBasics = {
  bootstrapTokens: listOf({
    token: text,
    description: text,
    ttl: duration,
    expires: timestamp,
    usages: texts,
    groups: texts,
  }),
  localAPIEndpoint,
  certificateKey: text,
};
export const joinBasics = { caCertPath: text, controlPlane: section({ localAPIEndpoint, certificateKey: text }) };
export const discoveryBasics = {
  bootstrapToken: section({
    token: text,
    apiServerEndpoint: text,
    caCertHashes: texts,
    unsafeSkipCAVerification: flag,
  }),
  file: section({ kubeConfigPath: text }),
  tlsBootstrapToken: text,
};

const newNode = {
  ...phaseChoices,
  dryRun: flag,
  nodeRegistration: section({ ...registrationBasics, ...imagePulls, kubeletExtraArgs: args }),
  timeouts,
};

export const initSchema = z.strictObject({
  ...header(CURRENT_API_VERSION, 'InitConfiguration'),
  ...initBasics,
  ...newNode,
});

export const joinSchema = z.strictObject({
  ...header(CURRENT_API_VERSION, 'JoinConfiguration'),
  ...joinBasics,
  ...newNode,
  discovery: section(discoveryBasics),
});

export const resetSchema = z.strictObject({
  ...header(CURRENT_API_VERSION, 'ResetConfiguration'),
  certificatesDir: text,
  cleanupTmpDir: flag,
  criSocket: text,
  dryRun: flag,
  force: flag,
  ignorePreflightErrors: texts,
  skipPhases: texts,
  unmountFlags: z.optional(z.array(z.enum(['MNT_FORCE', 'MNT_DETACH', 'MNT_EXPIRE', 'UMOUNT_NOFOLLOW']))),
  timeouts,
});

const upgradeStep = { dryRun: flag, etcdUpgrade: flag, ignorePreflightErrors: texts };
const upgradeTarget = {
  kubernetesVersion: text,
  allowExperimentalUpgrades: flag,
  allowRCUpgrades: flag,
  printConfig: flag,
};
const nodeUpgrade = { ...upgradeStep, ...phaseChoices, ...imagePulls, certificateRenewal: flag };

export const upgradeSchema = z.strictObject({
  ...header(CURRENT_API_VERSION, 'UpgradeConfiguration'),
  apply: section({ ...nodeUpgrade, ...upgradeTarget, forceUpgrade: flag }),
  diff: section({ kubernetesVersion: text, contextLines: integer }),
  node: section(nodeUpgrade),
  plan: section({ ...upgradeStep, ...upgradeTarget }),
  timeouts,
});
