// Making hosts into nodes: prepare, and then init on one and join on the others.

import type { TkadmEvent } from '../../../../lib/base/effects/events.js';
import { inPool, inRelay } from '../../../../lib/base/effects/pool.js';
import { together } from '../../../../lib/base/effects/together.js';
import { listPhases } from '../../../../lib/engine/tree.js';
import type { Workflow } from '../../../../lib/engine/workflow.js';
import type { Config } from '../../../../lib/model/config/config.js';
import { overlaid } from '../../../../lib/model/config/overlay.js';
import type { ResolvedConfig } from '../../../../lib/model/config/resolved.js';
import { resolveConfig } from '../../../../lib/model/documents/value.js';
import { init } from '../../init.js';
import { join } from '../../join/index.js';
import { prepare } from '../../prepare.js';
import { run } from '../../run/run.js';
import { isControlPlane, type Member } from '../member.js';
import type { Pass } from '../pass.js';
import { type Admission, admitted, withAdmission } from './admission.js';
import { pullImagesAhead, startKeys } from './ahead.js';
import { type HostSettings, sharedDocuments, withNodeIp } from './host-settings.js';
import type { Plan } from './plan.js';
import { provideTkadm } from './programs.js';
import { readSharedFiles, writeSharedFiles } from './shared-files.js';

const WORKERS_AT_ONCE = 25;
const MEMBER_PHASES = ['etcd-join', 'control-plane-join/etcd'];
/** Without a cluster there is no etcd to ask. */
const ETCD_PHASES = ['check-etcd', ...MEMBER_PHASES];

export interface Creation {
  /** Creates the cluster on the lead. Meanwhile the other hosts are prepared. */
  found(): Promise<void>;
  /** Joins the control planes in turn, each once the etcd of the one before it votes, and the workers beside them. */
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

  const resolvedFor = (member: Member): ResolvedConfig =>
    resolveConfig({ config: initConfig(pass, plan, member), hostname: member.name, address: member.defaultAddress });
  const newControlPlanes = dryRun ? [] : toJoin.filter(isControlPlane);
  const founders = dryRun || plan.cluster ? [] : [lead];
  const [first] = [...founders, ...newControlPlanes];
  const counts = { founding: founders.length, joining: newControlPlanes.length };
  const keysAhead = first && startKeys(resolvedFor(first).cluster, counts, fleet.local.signal);
  const pulls = new Map<Member, Promise<void>>();

  function startPulls(): void {
    for (const member of newControlPlanes.filter((one) => !pulls.has(one))) {
      const pull = prepared(member).then(() => pullImagesAhead(pass, member, resolvedFor(member)));
      pulls.set(
        member,
        pull.catch(() => {}),
      );
    }
  }

  /** In a dry run, preflight would find fault with what prepare is about to fix. */
  function skipped(workflow: Workflow, { name }: Member): string[] {
    const paths = [
      ...(ledger.has(['shown'], 'prepare', name) ? ['preflight'] : []),
      ...(plan.cluster ? [] : ETCD_PHASES),
    ];
    return dryRun ? listPhases(workflow.phases).flatMap(({ path }) => (paths.includes(path) ? [path] : [])) : [];
  }

  async function joinHost(member: Member, admission: Admission, onVoting?: () => void): Promise<void> {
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
      function onEvent(event: TkadmEvent): void {
        session.onEvent?.(event);
        if (!dryRun && makesVoter(event)) onVoting?.();
      }
      await run(workflow, { ...session, onEvent, config, keysAhead, skip: skipped(workflow, member) });
    });
  }

  return {
    settle: () => Promise.allSettled([...preparations.values(), ...pulls.values()]),
    async found(): Promise<void> {
      if (isSkipped) {
        // It throws for a config that init would refuse.
        resolvedFor(lead);
        return ledger.expect(lead.name, 'init');
      }
      const config = initConfig(pass, plan, lead);
      const all = [lead, ...toJoin];
      all.forEach(prepared);
      startPulls();
      await together(all.filter(isControlPlane).map(prepared));
      const workflow = options.workflows?.init ?? init;
      await pass.onHost(lead, { action: 'init', title: 'Creating the cluster' }, (session) =>
        run(workflow, { ...session, config, keysAhead, skip: skipped(workflow, lead) }),
      );
    },
    async joinAll(): Promise<void> {
      const due = toJoin.filter(({ name }) => !ledger.failureOf(name));
      if (due.length === 0) return;
      if (isSkipped) return void due.map(({ name }) => ledger.expect(name, 'join'));
      due.forEach(prepared);
      startPulls();
      await withAdmission(pass, plan, async (admission) => {
        let hasFailed = false;
        async function joinOnceReady(member: Member, onVoting?: () => void): Promise<void> {
          try {
            await together([prepared(member), pulls.get(member)]);
            if (!hasFailed) await pass.tolerating(member, () => joinHost(member, admission, onVoting));
          } catch (error) {
            hasFailed = true;
            throw error;
          }
        }
        await together([
          inRelay(due.filter(isControlPlane), joinOnceReady),
          inPool(
            WORKERS_AT_ONCE,
            due.filter((member) => !isControlPlane(member)),
            (member) => joinOnceReady(member),
          ),
        ]);
      });
    },
  };
}

function makesVoter(event: TkadmEvent): boolean {
  return event.kind === 'phase-end' && event.status === 'done' && MEMBER_PHASES.includes(event.phase ?? '');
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
