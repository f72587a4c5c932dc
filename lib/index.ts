export type { ArchiveSource } from './backup/open.js';
export type { GivenToken } from './bootstrap/manage-tokens.js';
export {
  type CreatedToken,
  type CreateTokenOptions,
  createToken,
  type DeleteTokenOptions,
  deleteToken,
  listTokens,
} from './bootstrap/manage-tokens.js';
export { type BootstrapToken, generateToken, parseToken } from './bootstrap/token.js';
export type { KubeconfigObject, KubeconfigSource } from './cluster/credentials.js';
export type { Collection, ObjectRef } from './cluster/objects.js';
export type { ClusterConnection, ClusterPort, WritePolicy } from './cluster/port.js';
export type { Component, HealthEndpoint } from './components/component.js';
export { type ListImagesOptions, listImages } from './components/list-images.js';
export { type PullImagesOptions, pullImages } from './components/pull-images.js';
export { staticPod } from './components/static-pod.js';
export type { Surroundings } from './components/surroundings.js';
export { type ControlPlanePodsOptions, controlPlanePods } from './components/values.js';
export type {
  ClusterConfiguration,
  Config,
  ConfigSource,
  InitConfiguration,
  JoinConfiguration,
  NodePlan,
  RawDocument,
  ResetConfiguration,
  TkadmConfiguration,
  UpgradeConfiguration,
} from './config/config.js';
export { configJsonSchema } from './config/json-schema.js';
export type { ParseConfigOptions } from './config/load.js';
export { loadConfig, parseConfig } from './config/load.js';
export { mergeConfig } from './config/merge.js';
export { migrateConfig } from './config/migrate.js';
export { defaultConfig, dumpConfig } from './config/print.js';
export type {
  Arg,
  ComponentSettings,
  Discovery,
  ExternalEtcd,
  HostPathMount,
  ImageOverride,
  KeyAlgorithm,
  LocalEtcd,
  ResolvedCluster,
  ResolvedConfig,
  ResolvedNode,
  Taint,
  Timeouts,
  TokenSettings,
} from './config/resolved.js';
export { validateConfig } from './config/validate.js';
export { type ResolveConfigOptions, resolveConfig } from './config/value.js';
export type {
  CgroupDriver,
  Container,
  ContainerRuntime,
  ContainerStatus,
  Labels,
  RuntimeCondition,
  RuntimeObject,
  RuntimeStatus,
  RuntimeVersion,
  Sandbox,
} from './cri/runtime.js';
export type { Change, EventBody, Reporter, TkadmEvent } from './effects/events.js';
export type { Wait } from './effects/gate.js';
export type { TkadmErrorOptions } from './errors/error.js';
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
export type { FileReader, Files, WantedFile } from './host/files.js';
export type { Command, CommandResult, FileStat, Host, HostFacts, SocketAddress, StreamOptions } from './host/host.js';
export { createHost } from './host/local.js';
export { createMemoryHost, type MemoryHost, type MemoryHostOptions } from './host/memory.js';
export type { HostPort } from './host/port.js';
export { connectHost, type RemoteHost, type RemoteHostOptions } from './host/remote/host.js';
export type { ServiceStatus, Services } from './host/services.js';
export type { KubeconfigCluster, KubeconfigEntry, KubeconfigUser } from './kubeconfig/document.js';
export { type CreateKubeconfigOptions, createKubeconfig } from './kubeconfig/value.js';
export type { TlsSettings } from './net/dial.js';
export type { HttpClient, HttpRequest, HttpResponse } from './net/http.js';
export { newestKubernetesVersion } from './node/newest-version.js';
export type { InitResult } from './node/prepare-init.js';
export { type ApproverOptions, runApprover } from './node-passwords/approver.js';
export { installApprover } from './node-passwords/install.js';
export { generateCertificateKey } from './pki/certificate-key.js';
export type { Identity } from './pki/identity.js';
export type { KeySource } from './pki/key-source.js';
export { caPins, matchesPins } from './pki/pins.js';
export {
  type CertificatePair,
  type CertificateTerms,
  type CreateCertificateOptions,
  createCertificate,
  createCertificateAuthority,
} from './pki/values.js';
export type { PlannedNode } from './plan/nodes.js';
export type { Clock } from './time/clock.js';
export type { Attempts } from './time/retry.js';
export { insertAfter, insertBefore, removePhase, replacePhase } from './workflow/compose.js';
export type { History } from './workflow/phase.js';
export { definePhase, type Outputs, type Phase, type PhaseContext, type PhaseOptions } from './workflow/phase.js';
export { type PhaseRecord, type RunOptions, type RunSummary, run } from './workflow/run.js';
export type { SessionOptions } from './workflow/session.js';
export { listPhases, type PlacedPhase } from './workflow/tree.js';
export type { PrepareContext, Prepared, Workflow } from './workflow/workflow.js';
