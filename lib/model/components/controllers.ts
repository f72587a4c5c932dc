import { posix } from 'node:path';
import { releaseFor } from '../../base/versions/table.js';
import { argValue } from '../config/derived.js';
import type { HostPathMount, ResolvedConfig } from '../config/resolved.js';
import { kubeconfigPath } from '../paths.js';
import type { Component } from './component.js';
import { componentImage } from './images.js';
import { certificateMounts, folderMount, kubeconfigMount } from './mounts.js';
import { withExtraArgs, withExtras } from './overrides.js';
import { healthUrl, type Listener, probing, WILDCARDS } from './probes.js';
import { signingFlags } from './signer.js';
import type { Surroundings } from './surroundings.js';

type ClusterAndNode = Pick<ResolvedConfig, 'cluster' | 'node'>;

const FLEX_VOLUME_DIRECTORY = '/usr/libexec/kubernetes/kubelet-plugins/volume/exec';

/** What sets the controller manager and the scheduler apart. */
interface Controller {
  readonly role: 'controller-manager' | 'scheduler';
  readonly configField: 'controllerManager' | 'scheduler';
  readonly port: number;
  readonly cpu: string;
  readonly livenessPath: string;
  readonly readinessPath?: string;
  readonly flags?: Readonly<Record<string, string | undefined>>;
  readonly mounts?: readonly HostPathMount[];
}

/** This node's controller manager. */
export function controllerManagerComponent(config: ClusterAndNode, surroundings: Surroundings): Component {
  const { certificatesDir, clusterName, controllerManager, kubernetesVersion, networking } = config.cluster;
  const pki = (file: string): string => posix.join(certificatesDir, file);
  const flexVolumes = argValue(controllerManager.extraArgs, 'flex-volume-plugin-dir') ?? FLEX_VOLUME_DIRECTORY;
  const nodeRanges = {
    'allocate-node-cidrs': 'true',
    'cluster-cidr': networking.podSubnet,
    'service-cluster-ip-range': networking.serviceSubnet,
  };
  return controller(config, surroundings, {
    role: 'controller-manager',
    configField: 'controllerManager',
    port: 10257,
    cpu: '200m',
    livenessPath: '/healthz',
    flags: {
      'cluster-name': clusterName,
      controllers: '*,bootstrapsigner,tokencleaner',
      'client-ca-file': pki('ca.crt'),
      'root-ca-file': pki('ca.crt'),
      'requestheader-client-ca-file': pki('front-proxy-ca.crt'),
      ...signingFlags(config.cluster, surroundings),
      'service-account-private-key-file': pki('sa.key'),
      'use-service-account-credentials': 'true',
      ...(networking.podSubnet ? nodeRanges : {}),
    },
    mounts: [
      ...certificateMounts(certificatesDir, surroundings.caFolders),
      ...(releaseFor(kubernetesVersion).flexVolumeMount ? [folderMount('flexvolume-dir', flexVolumes)] : []),
    ],
  });
}

/** This node's scheduler. */
export function schedulerComponent(config: ClusterAndNode, surroundings: Surroundings): Component {
  return controller(config, surroundings, {
    role: 'scheduler',
    configField: 'scheduler',
    port: 10259,
    cpu: '100m',
    livenessPath: '/livez',
    readinessPath: '/readyz',
  });
}

function controller({ cluster, node }: ClusterAndNode, surroundings: Surroundings, own: Controller): Component {
  const { role, configField, livenessPath, mounts = [] } = own;
  const { extraArgs, extraEnvs, extraVolumes } = cluster[configField];
  const name = `kube-${role}` as const;
  const kubeconfig = kubeconfigPath(role);
  const host = argValue(extraArgs, 'bind-address') ?? '127.0.0.1';
  const defaults = {
    kubeconfig,
    'authentication-kubeconfig': kubeconfig,
    'authorization-kubeconfig': kubeconfig,
    'bind-address': host,
    'leader-elect': 'true',
    ...own.flags,
  };
  const listener: Listener = { scheme: 'HTTPS', host: WILDCARDS[host] ? undefined : host, port: own.port };
  const port = Number(argValue(extraArgs, 'secure-port')) || own.port;
  return {
    name,
    image: componentImage(cluster, name),
    program: name,
    args: withExtraArgs(defaults, extraArgs),
    env: withExtras(surroundings.proxyVariables, extraEnvs),
    mounts: withExtras([kubeconfigMount(kubeconfig), ...mounts], extraVolumes),
    ...probing(node, listener, { startup: livenessPath, liveness: livenessPath, readiness: own.readinessPath }),
    resources: { requests: { cpu: own.cpu } },
    health: { url: healthUrl({ ...listener, host, port }, livenessPath), needsCredentials: false },
    configField,
  };
}
