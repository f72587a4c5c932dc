import type { Phase } from '../../../lib/engine/phase.js';
import { listPhases } from '../../../lib/engine/tree.js';
import type { Workflow } from '../../../lib/engine/workflow.js';
import type { Manifest } from '../../../lib/model/objects/manifests.js';
import { installCrds } from './crds.js';
import { installWebhooks, type WebhookServer } from './webhooks.js';

/** Without the controller manager nothing signs a token, so what is stored for joining nodes is of no use either. */
const CONTROLLER_PHASES = [
  'kubeconfig/controller-manager',
  'kubeconfig/scheduler',
  'control-plane/controller-manager',
  'control-plane/scheduler',
  'upload-config',
  'bootstrap-token',
];

interface Additions {
  readonly controllers: boolean;
  readonly crds?: readonly Manifest[];
  readonly webhooks?: readonly Manifest[];
  readonly server?: WebhookServer;
}

/** The paths of this workflow's phases that `controllers: false` skips. */
export function controllerPhases({ phases }: Workflow): string[] {
  return listPhases(phases).flatMap(({ path }) => (CONTROLLER_PHASES.includes(path) ? path : []));
}

/** The workflow with what a test needs. CRDs come before the caller's own phases, and webhooks after all others. */
export function embeddedWorkflow<Result extends object>(
  workflow: Workflow<Result>,
  { controllers, crds = [], webhooks = [], server }: Additions,
): Workflow<Result> {
  const afterStart = workflow.phases.findIndex(({ name }) => name === 'wait-control-plane') + 1 || Infinity;
  const phases = [
    ...workflow.phases.toSpliced(afterStart, 0, ...(crds.length > 0 ? [installCrds(crds, server)] : [])),
    defaultServiceAccount(controllers),
    ...(server && webhooks.length > 0 ? [installWebhooks(webhooks, server)] : []),
  ];
  return { ...workflow, phases };
}

/** With controllers, Pods are refused without that account, and the controller manager takes seconds to get there. */
function defaultServiceAccount(isNeeded: boolean): Phase {
  return {
    name: 'default-service-account',
    summary: 'Have the default namespace take Pods',
    async run({ cluster }): Promise<void> {
      const metadata = { name: 'default' };
      await cluster.ensure({ apiVersion: 'v1', kind: 'Namespace', metadata }, { policy: 'create' });
      const account = { apiVersion: 'v1', kind: 'ServiceAccount', metadata: { ...metadata, namespace: 'default' } };
      if (isNeeded) await cluster.ensure(account, { policy: 'create' });
    },
  };
}
