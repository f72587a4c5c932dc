export type { InitResult } from '../phases/workflows/init/prepare.js';
export { type RunOptions, type RunSummary, run } from '../phases/workflows/run/run.js';
export type { PhasePaths } from '../phases/workflows/shared/paths.js';
export type { Change, EventBody, InfoTopic, Reporter, TkadmEvent } from './base/effects/events.js';
export type { Wait } from './base/effects/gate.js';
export type { TkadmErrorOptions } from './base/errors/error.js';
export { type ErrorCode, type ErrorCodes, type Problem, TkadmError } from './base/errors/error.js';
export type { Clock } from './base/time/clock.js';
export type { Attempts } from './base/time/retry.js';
export type { RawDocument } from './base/yaml/value.js';
export { type Composed, insertAfter, insertBefore, removePhase, replacePhase } from './engine/compose.js';
export type { ConfirmOptions, Preview } from './engine/confirm.js';
export type { History } from './engine/phase.js';
export {
  definePhase,
  type Outputs,
  type OutputsOf,
  type Phase,
  type PhaseContext,
  type PhaseOptions,
} from './engine/phase.js';
export type { PhaseRecord } from './engine/run.js';
export type { SessionOptions } from './engine/session.js';
export { listPhases, type PlacedPhase } from './engine/tree.js';
export type { PathIn, PrepareContext, Prepared, Workflow } from './engine/workflow.js';
export { type BootstrapToken, generateToken, parseToken } from './model/bootstrap/token.js';
export type { Component, HealthEndpoint } from './model/components/component.js';
export { staticPod } from './model/components/static-pod.js';
export type { Surroundings } from './model/components/surroundings.js';
export { type ControlPlanePodsOptions, controlPlanePods } from './model/components/values.js';
export type {
  ClusterConfiguration,
  Config,
  ConfigSource,
  InitConfiguration,
  Inventory,
  InventoryHost,
  JoinConfiguration,
  NodePlan,
  ResetConfiguration,
  TkadmConfiguration,
  UpgradeConfiguration,
} from './model/config/config.js';
export { mergeConfig } from './model/config/merge.js';
export type {
  Arg,
  ComponentSettings,
  Discovery,
  ExternalEtcd,
  HostPathMount,
  ImageOverride,
  LocalEtcd,
  ResolvedCluster,
  ResolvedConfig,
  ResolvedNode,
  Taint,
  Timeouts,
  TokenSettings,
} from './model/config/resolved.js';
export { configJsonSchema } from './model/documents/json-schema.js';
export type { ParseConfigOptions } from './model/documents/load.js';
export { loadConfig, parseConfig } from './model/documents/load.js';
export { migrateConfig } from './model/documents/migrate.js';
export { defaultConfig, dumpConfig } from './model/documents/print.js';
export { validateConfig } from './model/documents/validate.js';
export { type ResolveConfigOptions, resolveConfig } from './model/documents/value.js';
export type { KubeconfigCluster, KubeconfigEntry, KubeconfigUser } from './model/kubeconfig/document.js';
export { type CreateKubeconfigOptions, createKubeconfig } from './model/kubeconfig/value.js';
export type { Collection, ObjectRef } from './model/objects/refs.js';
export { generateCertificateKey } from './model/pki/certificate-key.js';
export type { Identity } from './model/pki/identity.js';
export type { KeySource } from './model/pki/key-source.js';
export type { KeyAlgorithm } from './model/pki/keys.js';
export { caPins, matchesPins } from './model/pki/pins.js';
export {
  type CertificatePair,
  type CertificateTerms,
  type CreateCertificateOptions,
  createCertificate,
  createCertificateAuthority,
} from './model/pki/values.js';
export type { PlannedNode } from './model/plan/nodes.js';
export { newestKubernetesVersion } from './node/defaults/newest-version.js';
export { type ApproverOptions, runApprover } from './operations/approver/approver.js';
export type { ArchiveSource } from './operations/archive/open.js';
export { exportConfig } from './operations/config/export.js';
export { migrateConfigFile } from './operations/config/migrate.js';
export {
  checkEtcd,
  type Defragmented,
  type DisarmEtcdAlarmsOptions,
  defragmentEtcd,
  disarmEtcdAlarms,
  type EtcdReport,
} from './operations/etcd/maintain.js';
export { type RemoveEtcdMemberOptions, removeEtcdMember } from './operations/etcd/remove.js';
export { type ListImagesOptions, listImages } from './operations/images/list.js';
export { type PullImagesOptions, pullImages } from './operations/images/pull.js';
export { installApprover } from './operations/protections/services.js';
export { findKubeconfig } from './operations/tokens/find-kubeconfig.js';
export type { GivenToken } from './operations/tokens/manage.js';
export {
  type CreatedToken,
  type CreateTokenOptions,
  createToken,
  type DeleteTokenOptions,
  deleteToken,
  listTokens,
} from './operations/tokens/manage.js';
export type { KubeconfigSource } from './ports/cluster/credentials.js';
export type { KubeconfigObject } from './ports/cluster/kubeconfig-object.js';
export type { ClusterConnection, ClusterPort, WritePolicy } from './ports/cluster/port.js';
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
} from './ports/cri/runtime.js';
export type { EtcdConnection } from './ports/etcd/client.js';
export type { EtcdAlarm, EtcdHealth, EtcdMember, EtcdMemberHealth } from './ports/etcd/members.js';
export type { EtcdPort } from './ports/etcd/port.js';
export { type Executor, needsKubelet, type ProcessExecutorOptions } from './ports/executor/port.js';
export { type ChrootOptions, createChrootHost } from './ports/host/chroot.js';
export type { FileReader, Files, WantedFile } from './ports/host/files.js';
export type {
  Command,
  CommandResult,
  FileStat,
  Host,
  HostFacts,
  SocketAddress,
  StreamOptions,
} from './ports/host/host.js';
export { createHost } from './ports/host/local.js';
export { createMemoryHost, type MemoryHost, type MemoryHostOptions } from './ports/host/memory.js';
export type { HostPort } from './ports/host/port.js';
export { connectHost, type RemoteHost, type RemoteHostOptions } from './ports/host/remote/host.js';
export type { ServiceStatus, Services } from './ports/host/services.js';
export type { TlsSettings } from './ports/net/dial.js';
export type { HttpClient, HttpRequest, HttpResponse } from './ports/net/http.js';
