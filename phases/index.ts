export { type BackupOptions, type BackupResult, backup } from '../lib/operations/backup/index.js';
export type { BackupSummary } from '../lib/operations/backup/summary.js';
export { type VerifyBackupOptions, verifyBackup } from '../lib/operations/backup/verify.js';
export { renewDueCertificates } from '../lib/operations/certificates/due.js';
export {
  type CertificateExpiration,
  checkExpiration,
  type ExpirationReport,
} from '../lib/operations/certificates/expiration.js';
export type { CertificateOptions } from '../lib/operations/certificates/node.js';
export {
  type Renewal,
  type RenewOptions,
  type RenewResult,
  renewCertificates,
} from '../lib/operations/certificates/renew.js';
export { renewableCertificates } from '../lib/operations/certificates/renewable.js';
export { generateSigningRequests } from '../lib/operations/certificates/signing-requests.js';
export { createUserKubeconfig, type UserKubeconfigOptions } from '../lib/operations/certificates/user.js';
export type { StatusCheck, StatusProblem } from '../lib/operations/status/check.js';
export { type NodeStatus, nodeStatus } from '../lib/operations/status/index.js';
export { addon, coreDns, kubeProxy } from './addon/index.js';
export { bootstrapToken } from './bootstrap-token.js';
export { certs } from './certs/index.js';
export { controlPlane } from './control-plane.js';
export { etcd } from './etcd.js';
export { kubeconfig } from './kubeconfig/index.js';
export { type ComponentKubeconfig, type ComponentKubeconfigOptions, componentKubeconfig } from './kubeconfig/own.js';
export { kubeletFinalize } from './kubelet-finalize.js';
export { kubeletStart } from './kubelet-start.js';
export { type ManifestsOptions, manifests } from './manifests.js';
export { markControlPlane } from './mark-control-plane.js';
export { preflight } from './preflight.js';
export { showJoinCommand } from './show-join-command.js';
export { uploadCerts } from './upload-certs.js';
export { uploadConfig } from './upload-config.js';
export { waitControlPlane } from './wait-control-plane.js';
export { type AddonObjectsOptions, addonObjects } from './workflows/addon-objects.js';
export { type ApplyResult, apply } from './workflows/apply/index.js';
export { type ControlPlaneOptions, type EmbeddedControlPlane, startControlPlane } from './workflows/embedded.js';
export { init } from './workflows/init.js';
export { type JoinResult, join } from './workflows/join/index.js';
export { createPlan, type Plan, type PlanHost, type PlanOptions } from './workflows/planned/create.js';
export { registerEtcdNode } from './workflows/planned/register.js';
export { createPlanSecrets, type PlanSecrets, type PlanSecretsOptions } from './workflows/planned/secrets.js';
export { type WritePlanOptions, writePlan } from './workflows/planned/write.js';
export { type PrepareResult, prepare } from './workflows/prepare.js';
export { type ResetResult, reset } from './workflows/reset/index.js';
export { type RestoreOptions, type RestoreResult, restore } from './workflows/restore/index.js';
export type { NodeChoices } from './workflows/restore/node.js';
export type { Restored } from './workflows/restore/workflow.js';
export { resumeRollout } from './workflows/resume-rollout.js';
export { type UpgradeResult, upgradeApply, upgradeNode } from './workflows/upgrade/index.js';
export {
  type ComponentUpgrade,
  diffUpgrade,
  type PreviewOptions,
  planUpgrade,
  type UpgradePlan,
} from './workflows/upgrade/preview.js';
