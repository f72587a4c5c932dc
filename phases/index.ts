export { addon, coreDns, kubeProxy } from './addon/index.js';
export { type AddonObjectsOptions, addonObjects } from './addon/manifests.js';
export { type ApplyResult, apply } from './apply/index.js';
export { type BackupOptions, type BackupResult, backup } from './backup/index.js';
export type { BackupSummary } from './backup/summary.js';
export { type VerifyBackupOptions, verifyBackup } from './backup/verify.js';
export { bootstrapToken } from './bootstrap-token.js';
export { certs } from './certs/index.js';
export { controlPlane } from './control-plane.js';
export { type CertificateExpiration, checkExpiration, type ExpirationReport } from './credentials/expiration.js';
export type { CertificateOptions } from './credentials/node.js';
export { type Renewal, type RenewOptions, type RenewResult, renewCertificates } from './credentials/renew.js';
export { generateSigningRequests } from './credentials/signing-requests.js';
export { createUserKubeconfig, type UserKubeconfigOptions } from './credentials/user.js';
export { type ControlPlaneOptions, type EmbeddedControlPlane, startControlPlane } from './embedded.js';
export { etcd } from './etcd.js';
export { init } from './init.js';
export { type JoinResult, join } from './join/index.js';
export { kubeconfig } from './kubeconfig/index.js';
export { type ComponentKubeconfig, type ComponentKubeconfigOptions, componentKubeconfig } from './kubeconfig/own.js';
export { kubeletFinalize } from './kubelet-finalize.js';
export { kubeletStart } from './kubelet-start.js';
export { markControlPlane } from './mark-control-plane.js';
export { createPlan, type Plan, type PlanHost, type PlanOptions } from './plan/create.js';
export { registerEtcdNode } from './plan/register.js';
export { createPlanSecrets, type PlanSecrets, type PlanSecretsOptions } from './plan/secrets.js';
export { type WritePlanOptions, writePlan } from './plan/write.js';
export { preflight } from './preflight.js';
export { type PrepareResult, prepare } from './prepare/index.js';
export { type ResetResult, reset } from './reset/index.js';
export { type RestoreOptions, type RestoreResult, restore } from './restore/index.js';
export type { NodeChoices } from './restore/node.js';
export type { Restored } from './restore/workflow.js';
export { resumeRollout } from './running/node.js';
export { showJoinCommand } from './show-join-command.js';
export type { StatusCheck, StatusProblem } from './status/check.js';
export { type NodeStatus, nodeStatus } from './status/index.js';
export { type UpgradeResult, upgradeApply, upgradeNode } from './upgrade/index.js';
export {
  type ComponentUpgrade,
  diffUpgrade,
  type PreviewOptions,
  planUpgrade,
  type UpgradePlan,
} from './upgrade/preview.js';
export { uploadCerts } from './upload-certs.js';
export { uploadConfig } from './upload-config.js';
export { waitControlPlane } from './wait-control-plane.js';
