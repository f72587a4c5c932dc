// The flag with which an API server verifies the kubelets that it calls. It is stored like any other, so that kubeadm keeps it too.

import { posix } from 'node:path';
import { compact } from '../config/cluster-defaults.js';
import { argValue } from '../config/derived.js';
import type { ResolvedCluster } from '../config/resolved.js';

const FLAG = 'kubelet-certificate-authority';

export function verifiesKubelets({ apiServer }: Pick<ResolvedCluster, 'apiServer'>): boolean {
  return argValue(apiServer.extraArgs, FLAG) !== undefined;
}

/** The config with the flag or without it. One that names a file of the user's own stays either way. */
export function verifyingKubelets(cluster: ResolvedCluster, isOn: boolean): ResolvedCluster {
  const [value, { extraArgs = [] }] = [posix.join(cluster.certificatesDir, 'ca.crt'), cluster.apiServer];
  if (argValue(extraArgs, FLAG) !== (isOn ? undefined : value)) return cluster;
  const flags = isOn ? [...extraArgs, { name: FLAG, value }] : extraArgs.filter(({ name }) => name !== FLAG);
  return { ...cluster, apiServer: compact({ ...cluster.apiServer, extraArgs: flags }) };
}
