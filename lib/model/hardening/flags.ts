// Hardening as plain flags and mounts of the ClusterConfiguration, so that kubeadm keeps it too.

import { createHash } from 'node:crypto';
import { posix } from 'node:path';
import { isDeepStrictEqual } from 'node:util';
import { compact } from '../config/cluster-defaults.js';
import type { TkadmConfiguration } from '../config/config.js';
import { argValue } from '../config/derived.js';
import type { ComponentSettings, HostPathMount, ResolvedCluster } from '../config/resolved.js';
import type { PodSecurity } from './documents.js';

export const ADMISSION_FLAG = 'admission-control-config-file';
export const AUDIT_FLAG = 'audit-policy-file';
export const ENCRYPTION_FLAG = 'encryption-provider-config';
const AUDIT_DIRECTORY = '/var/log/kubernetes/audit';

export const AUDIT_MOUNT: HostPathMount = {
  name: 'tkadm-audit-log',
  hostPath: AUDIT_DIRECTORY,
  mountPath: AUDIT_DIRECTORY,
  pathType: 'DirectoryOrCreate',
};

/** Each setting, with the profile worked in. */
export interface Hardening {
  readonly podSecurity: PodSecurity | undefined;
  readonly encryptSecrets: boolean;
  readonly auditLog: boolean;
  readonly disableProfiling: boolean;
}

export function resolveHardening(tkadm: TkadmConfiguration | undefined): Hardening {
  const { profile, podSecurity, ...switches } = tkadm?.hardening ?? {};
  const byDefault = profile !== undefined;
  const { enabled = byDefault || podSecurity !== undefined, enforce, exemptNamespaces = [] } = podSecurity ?? {};
  const exempt = [...new Set(['kube-system', ...exemptNamespaces])].sort();
  return {
    podSecurity: enabled ? { enforce: enforce ?? 'baseline', exemptNamespaces: exempt } : undefined,
    encryptSecrets: switches.encryptSecrets ?? byDefault,
    auditLog: switches.auditLog ?? byDefault,
    disableProfiling: switches.disableProfiling ?? byDefault,
  };
}

type Placed = Pick<ResolvedCluster, 'certificatesDir'>;
type WithApiServer = Pick<ResolvedCluster, 'certificatesDir' | 'apiServer'>;

/** Among the certificates: the API server mounts them, a backup holds them, and either tool's reset deletes them. */
export function hardeningFile({ certificatesDir }: Placed, name: string): string {
  return posix.join(certificatesDir, 'hardening', name);
}

export function encryptionFile(cluster: Placed): string {
  return hardeningFile(cluster, 'encryption.yaml');
}

/** The API server reads it only when it starts, so other rules get another name, and with that another manifest. */
export function admissionFile(cluster: Placed, podSecurity: PodSecurity): string {
  const digest = createHash('sha256').update(JSON.stringify([podSecurity.enforce, podSecurity.exemptNamespaces]));
  return hardeningFile(cluster, `admission-${digest.digest('hex').slice(0, 10)}.yaml`);
}

/** The file that one of the API server's flags names, if it is one of tkadm's. */
export function ownFile(cluster: WithApiServer, flag: string): string | undefined {
  const path = argValue(cluster.apiServer.extraArgs, flag);
  return path?.startsWith(hardeningFile(cluster, '/')) ? path : undefined;
}

/** The cluster with the flags and mounts that its hardening needs. A flag that the user has set stays. */
export function hardenCluster(cluster: ResolvedCluster, tkadm: TkadmConfiguration | undefined): ResolvedCluster {
  if (!tkadm?.hardening) return cluster;
  const { podSecurity, encryptSecrets, auditLog, disableProfiling } = resolveHardening(tkadm);
  const common = disableProfiling ? { profiling: 'false' } : undefined;
  const audit = {
    [AUDIT_FLAG]: hardeningFile(cluster, 'audit-policy.yaml'),
    'audit-log-path': `${AUDIT_DIRECTORY}/audit.log`,
    'audit-log-maxage': '30',
    'audit-log-maxbackup': '10',
    'audit-log-maxsize': '100',
  };
  // A config that was copied from the cluster names the files of its earlier settings.
  const admission = podSecurity && admissionFile(cluster, podSecurity);
  const outdated = [
    (ownFile(cluster, ADMISSION_FLAG) ?? admission) !== admission && ADMISSION_FLAG,
    !auditLog && ownFile(cluster, AUDIT_FLAG) && AUDIT_FLAG,
  ];
  const { extraArgs, extraVolumes = [], ...rest } = cluster.apiServer;
  const needsMount = auditLog && !extraVolumes.some(({ mountPath }) => mountPath === AUDIT_DIRECTORY);
  const volumes = [...extraVolumes, ...(needsMount ? [AUDIT_MOUNT] : [])];
  const apiServer = withFlags(
    { extraArgs: extraArgs?.filter(({ name }) => !outdated.includes(name)) },
    {
      ...(admission && { [ADMISSION_FLAG]: admission }),
      ...(encryptSecrets && { [ENCRYPTION_FLAG]: encryptionFile(cluster) }),
      ...(auditLog && audit),
      ...common,
    },
  );
  return {
    ...cluster,
    apiServer: { ...rest, ...apiServer, ...(volumes.length > 0 && { extraVolumes: volumes }) },
    controllerManager: withFlags(cluster.controllerManager, common),
    scheduler: withFlags(cluster.scheduler, common),
  };
}

/** The cluster as it was before {@link hardenCluster} gave it these settings. */
export function withoutHardening(cluster: ResolvedCluster, tkadm: TkadmConfiguration): ResolvedCluster {
  const ours = hardenCluster({ ...cluster, apiServer: {}, controllerManager: {}, scheduler: {} }, tkadm);
  const others = <Item>(items: readonly Item[] = [], unwanted: readonly Item[] = []): Item[] =>
    items.filter((item) => !unwanted.some((other) => isDeepStrictEqual(item, other)));
  const stripped = (name: 'apiServer' | 'controllerManager' | 'scheduler'): ComponentSettings =>
    compact({
      ...cluster[name],
      extraArgs: others(cluster[name].extraArgs, ours[name].extraArgs),
      extraVolumes: others(cluster[name].extraVolumes, ours[name].extraVolumes),
    });
  return {
    ...cluster,
    apiServer: stripped('apiServer'),
    controllerManager: stripped('controllerManager'),
    scheduler: stripped('scheduler'),
  };
}

function withFlags(
  { extraArgs = [], ...rest }: ComponentSettings,
  flags: Readonly<Record<string, string>> = {},
): ComponentSettings {
  const added = Object.entries(flags).filter(([name]) => argValue(extraArgs, name) === undefined);
  const all = [...extraArgs, ...added.map(([name, value]) => ({ name, value }))];
  return all.length > 0 ? { ...rest, extraArgs: all } : rest;
}
