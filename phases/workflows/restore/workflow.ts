import type { Phase } from '../../../lib/engine/phase.js';
import type { Workflow } from '../../../lib/engine/workflow.js';
import { localApiUrl } from '../../../lib/model/config/derived.js';
import { CONTROL_PLANE_LABEL } from '../../../lib/model/objects/refs.js';
import { kubeconfigPath } from '../../../lib/model/paths.js';
import { recordCriSocket } from '../../../lib/node/kubelet/node-object.js';
import { readClusterConfiguration } from '../../../lib/node/stored/cluster-config.js';
import { type BackupSummary, summaryOf } from '../../../lib/operations/backup/summary.js';
import { savedFile } from '../../../lib/operations/backup/verify.js';
import { ensureServices, removeUnwantedServices } from '../../../lib/operations/protections/services.js';
import { certs } from '../../certs/index.js';
import { controlPlane } from '../../control-plane.js';
import { etcd } from '../../etcd.js';
import { kubeconfig } from '../../kubeconfig/index.js';
import { kubeletFinalize } from '../../kubelet-finalize.js';
import { kubeletStart } from '../../kubelet-start.js';
import { markControlPlane, markNode } from '../../mark-control-plane.js';
import { etcdData } from '../../restore/etcd-data.js';
import { forgetMembers, lostControlPlanes } from '../../restore/forget-members.js';
import { keepingEdits } from '../../restore/manifests.js';
import { restorePreflight } from '../../restore/preflight.js';
import { putBack } from '../../restore/put-back.js';
import { finalRecord, type Plan, recordEnd, settledPhases, unfinishedRestore } from '../../restore/record.js';
import { asideFolders, setAside } from '../../restore/set-aside.js';
import { storeClusterConfig } from '../../upload-config.js';
import { waitControlPlane } from '../../wait-control-plane.js';

/** What a restore leaves. */
export interface Restored {
  readonly backup: BackupSummary;
  /** The path of the administrator's kubeconfig. */
  readonly kubeconfig: string;
  readonly nodeName: string;
  /** The folders that hold the data and keys that were on this host before. */
  readonly setAside: readonly string[];
  /** The backup's other control planes, which are no longer members. */
  readonly lostControlPlanes: readonly string[];
}

/** An API server on restored data may answer before it has read its roles. */
const RIGHTS_GRACE = 5_000;

/** Nothing is uploaded and no addon is made: the snapshot has all that. */
export function restoreWorkflow(plan: Plan): Workflow<Restored> {
  const { config } = plan;
  const record = finalRecord(plan);
  const admin = kubeconfigPath('admin');
  const mark: Phase = {
    ...markControlPlane,
    async run(context): Promise<void> {
      await markNode(context, CONTROL_PLANE_LABEL);
      await recordCriSocket(context.cluster, config);
      // A snapshot of a plan's etcd nodes would send the next upgrade or join to them.
      const stored = await readClusterConfiguration(context.cluster).catch(() => undefined);
      if (stored?.etcd.external) await storeClusterConfig(context);
      await removeUnwantedServices(context.host, await ensureServices(context));
    },
  };
  const rebuilding = [certs, kubeconfig, etcd, controlPlane].map((phase) => fromBackup(phase, plan));
  return {
    name: 'restore',
    phases: [
      restorePreflight(plan),
      etcdData(plan),
      setAside(plan),
      putBack(plan),
      ...rebuilding,
      kubeletStart,
      waitControlPlane,
      mark,
      forgetMembers(plan),
      kubeletFinalize,
      { name: 'record-finish', summary: "Put back the node's record", run: ({ host }) => recordEnd(host, record) },
    ],
    prepare: async ({ host }) => ({
      config,
      connection: { kubeconfig: admin, server: localApiUrl(config), grace: RIGHTS_GRACE },
      clusterIsAbsent: true,
      history: (await unfinishedRestore(host)) ? 'unfinished' : 'none',
      // Preflight accepts a control plane that is here, and certificates that are expired or for the old address are reissued.
      takesOver: true,
      settled: await settledPhases(host, plan),
    }),
    async result(context): Promise<Restored> {
      const folders = await asideFolders(context, plan);
      const found = await Promise.all(folders.map((folder) => context.host.stat(folder).catch(() => undefined)));
      return {
        backup: summaryOf(plan.archive, plan.cluster),
        kubeconfig: admin,
        nodeName: config.node.name,
        setAside: folders.filter((_, index) => found[index]),
        lostControlPlanes: lostControlPlanes(plan),
      };
    },
  };
}

/** One of init's phases, for a node whose keys come from the backup rather than being made ahead. */
function fromBackup({ keysNeeded, run, children, ...phase }: Phase, plan: Plan): Phase {
  // People remove super-admin.conf on purpose.
  const isUnwanted = phase.name === 'super-admin' && !savedFile(plan, kubeconfigPath('super-admin'));
  return {
    ...phase,
    ...(isUnwanted && { when: () => 'the backup has none' }),
    run: run && ((context) => run(keepingEdits(context, plan))),
    children: children?.map((child) => fromBackup(child, plan)),
  };
}
