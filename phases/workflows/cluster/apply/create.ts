// Making hosts into nodes: prepare, and then init on one and join on the others.

import { inPool } from '../../../../lib/base/effects/pool.js';
import { together } from '../../../../lib/base/effects/together.js';
import { listPhases } from '../../../../lib/engine/tree.js';
import type { Workflow } from '../../../../lib/engine/workflow.js';
import type { Config } from '../../../../lib/model/config/config.js';
import { overlaid } from '../../../../lib/model/config/overlay.js';
import { resolveConfig } from '../../../../lib/model/documents/value.js';
import { init } from '../../init.js';
import { join } from '../../join/index.js';
import { prepare } from '../../prepare.js';
import { run } from '../../run/run.js';
import { isControlPlane, type Member } from '../member.js';
import type { Pass } from '../pass.js';
import { type Admission, admitted, withAdmission } from './admission.js';
import { type HostSettings, sharedDocuments, withNodeIp } from './host-settings.js';
import type { Plan } from './plan.js';
import { provideTkadm } from './programs.js';
import { readSharedFiles, writeSharedFiles } from './shared-files.js';

const WORKERS_AT_ONCE = 25;
/** Without a cluster there is no etcd to ask. */
const ETCD_PHASES = ['check-etcd', 'etcd-join', 'control-plane-join/etcd'];

export interface Creation {
  /** Creates the cluster on the lead. Meanwhile the other hosts are prepared. */
  found(): Promise<void>;
  /** Joins the control planes one at a time, and the workers beside them. */
  joinAll(): Promise<void>;
  /** Waits for the preparations that are under way, so that none outlasts a run that has failed. */
  settle(): Promise<unknown>;
}

export function createHosts(pass: Pass, plan: Plan): Creation {
  const { fleet, ledger, dryRun } = pass;
  const { lead, toJoin, options } = plan;
  // Rehearsing an init or a join makes keys, which takes seconds. That is worth it only if someone will see the preview.
  const isSkipped = dryRun && !options.dryRun && !options.confirm;
  const preparations = new Map<Member, Promise<void>>();

  function prepared(member: Member): Promise<void> {
    const work = preparations.get(member) ?? pass.tolerating(member, () => prepareHost(pass, plan, member));
    work.catch(() => {});
    preparations.set(member, work);
    return work;
  }

  /** In a dry run, preflight would find fault with what prepare is about to fix. */
  function skipped(workflow: Workflow, { name }: Member): string[] {
    const paths = [
      ...(ledger.has(['shown'], 'prepare', name) ? ['preflight'] : []),
      ...(plan.cluster ? [] : ETCD_PHASES),
    ];
    return dryRun ? listPhases(workflow.phases).flatMap(({ path }) => (paths.includes(path) ? [path] : [])) : [];
  }

  async function joinHost(member: Member, admission: Admission): Promise<void> {
    const { node, patches } = newSettings(plan, member);
    const { localAPIEndpoint, ...own } = node;
    const skipPhases = isControlPlane(member) ? undefined : fleet.file.config.join?.skipPhases;
    const document = {
      ...own,
      skipPhases,
      discovery: admission.discovery,
      ...(isControlPlane(member) && { controlPlane: { localAPIEndpoint } }),
    };
    const config: Config = { join: document, ...(patches.length > 0 && { tkadm: { patches } }) };
    const workflow = admitted(options.workflows?.join ?? join, admission);
    const shared = isControlPlane(member) ? await pass.onCluster(lead, { action: 'join' }, readSharedFiles) : undefined;
    await pass.onHost(member, { action: 'join', title: 'Joining the cluster' }, async (session) => {
      if (shared) await writeSharedFiles(session, shared);
      await run(workflow, { ...session, config, skip: skipped(workflow, member) });
    });
  }

  return {
    settle: () => Promise.allSettled(preparations.values()),
    async found(): Promise<void> {
      const config = initConfig(pass, plan, lead);
      if (isSkipped) resolveConfig({ config, hostname: lead.name, address: lead.defaultAddress });
      if (isSkipped) return ledger.expect(lead.name, 'init');
      const all = [lead, ...toJoin];
      all.forEach(prepared);
      await together(all.filter(isControlPlane).map(prepared));
      const workflow = options.workflows?.init ?? init;
      await pass.onHost(lead, { action: 'init', title: 'Creating the cluster' }, (session) =>
        run(workflow, { ...session, config, skip: skipped(workflow, lead) }),
      );
    },
    async joinAll(): Promise<void> {
      const due = toJoin.filter(({ name }) => !ledger.failureOf(name));
      if (due.length === 0) return;
      if (isSkipped) return void due.map(({ name }) => ledger.expect(name, 'join'));
      due.forEach(prepared);
      await withAdmission(pass, plan, async (admission) => {
        let hasFailed = false;
        async function joinOnceReady(member: Member): Promise<void> {
          await prepared(member);
          if (!hasFailed) await pass.tolerating(member, () => joinHost(member, admission));
        }
        await together([
          inPool(1, due.filter(isControlPlane), joinOnceReady).catch((error: unknown) => {
            hasFailed = true;
            throw error;
          }),
          inPool(
            WORKERS_AT_ONCE,
            due.filter((member) => !isControlPlane(member)),
            joinOnceReady,
          ),
        ]);
      });
    },
  };
}

/** A kubelet goes by the default route, so another address needs a flag. */
function newSettings({ settingsOf }: Plan, member: Member): HostSettings {
  const { address } = member.listed;
  return withNodeIp(settingsOf(member), address === member.defaultAddress ? undefined : address);
}

function initConfig({ fleet: { file } }: Pass, plan: Plan, member: Member): Config {
  const { node, patches } = newSettings(plan, member);
  const shared = sharedDocuments(file.config, patches.length > 0 ? patches : undefined);
  const { bootstrapTokens, skipPhases } = file.config.init ?? {};
  const cluster = { ...overlaid(plan.cluster?.stored, shared.cluster), kubernetesVersion: plan.version };
  return { ...shared, cluster, init: { ...node, bootstrapTokens, skipPhases } };
}

async function prepareHost(pass: Pass, plan: Plan, member: Member): Promise<void> {
  if (member.state === 'node') return;
  const { programs } = pass.fleet.file;
  const config = initConfig(pass, plan, member);
  await pass.onHost(member, { action: 'prepare', title: 'Preparing the host' }, async (session) => {
    await run(plan.options.workflows?.prepare ?? prepare, { ...session, config, programs });
    await provideTkadm(pass, plan, member, session);
  });
}
