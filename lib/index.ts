export {
  type CreatedToken,
  type CreateTokenOptions,
  createToken,
  type DeleteTokenOptions,
  deleteToken,
  listTokens,
} from './bootstrap/manage-tokens.js';
export { type BootstrapToken, generateToken, parseToken } from './bootstrap/token.js';
export type { KubeconfigSource } from './cluster/credentials.js';
export type { Collection, ObjectRef } from './cluster/objects.js';
export type { ClusterConnection, ClusterPort, WritePolicy } from './cluster/port.js';
export type { Component, HealthEndpoint } from './components/component.js';
export { type ListImagesOptions, listImages } from './components/list-images.js';
export { type PullImagesOptions, pullImages } from './components/pull-images.js';
export { staticPod } from './components/static-pod.js';
export { type ControlPlanePodsOptions, controlPlanePods } from './components/values.js';
export type {
  ClusterConfiguration,
  Config,
  InitConfiguration,
  JoinConfiguration,
  NodePlan,
  RawDocument,
  ResetConfiguration,
  TkadmConfiguration,
  UpgradeConfiguration,
} from './config/config.js';
export { configJsonSchema } from './config/json-schema.js';
export { loadConfig, parseConfig } from './config/load.js';
export { mergeConfig } from './config/merge.js';
export { migrateConfig } from './config/migrate.js';
export { defaultConfig, dumpConfig } from './config/print.js';
export type { ResolvedCluster, ResolvedConfig, ResolvedNode } from './config/resolved.js';
export { validateConfig } from './config/validate.js';
export { type ResolveConfigOptions, resolveConfig } from './config/value.js';
export type { Change, Reporter, TkadmEvent } from './effects/events.js';
export { type ErrorCode, type Problem, TkadmError } from './errors/error.js';
export type { EtcdConnection } from './etcd/client.js';
export {
  checkEtcd,
  type Defragmented,
  type DisarmEtcdAlarmsOptions,
  defragmentEtcd,
  disarmEtcdAlarms,
} from './etcd/maintain.js';
export type { EtcdAlarm, EtcdHealth, EtcdMember, EtcdMemberHealth } from './etcd/members.js';
export type { EtcdPort } from './etcd/port.js';
export { type RemoveEtcdMemberOptions, removeEtcdMember } from './etcd/remove.js';
export { type Executor, needsKubelet, type ProcessExecutorOptions } from './executor/port.js';
export { type ChrootOptions, createChrootHost } from './host/chroot.js';
export type { WantedFile } from './host/files.js';
export type { Command, CommandResult, FileStat, Host, HostFacts, SocketAddress, StreamOptions } from './host/host.js';
export { createHost } from './host/local.js';
export { createMemoryHost, type MemoryHost, type MemoryHostOptions } from './host/memory.js';
export type { HostPort } from './host/port.js';
export { connectHost, type RemoteHost, type RemoteHostOptions } from './host/remote/host.js';
export { type CreateKubeconfigOptions, createKubeconfig } from './kubeconfig/value.js';
export type { InitResult } from './node/prepare-init.js';
export { generateCertificateKey } from './pki/certificate-key.js';
export type { KeySource } from './pki/key-source.js';
export { caPins, matchesPins } from './pki/pins.js';
export {
  type CertificatePair,
  type CertificateTerms,
  type CreateCertificateOptions,
  createCertificate,
  createCertificateAuthority,
} from './pki/values.js';
export type { Clock } from './time/clock.js';
export { insertAfter, insertBefore, removePhase, replacePhase } from './workflow/compose.js';
export { definePhase, type Outputs, type Phase, type PhaseContext, type PhaseOptions } from './workflow/phase.js';
export { type PhaseRecord, type RunOptions, type RunSummary, run } from './workflow/run.js';
export type { SessionOptions } from './workflow/session.js';
export { listPhases, type PlacedPhase } from './workflow/tree.js';
export type { Workflow } from './workflow/workflow.js';
