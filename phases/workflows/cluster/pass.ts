// One pass over the hosts. The same code makes two: a dry one for the preview, and then the real one.

import type { TkadmEvent } from '../../../lib/base/effects/events.js';
import { codeOf } from '../../../lib/base/errors/error.js';
import { requireConsent } from '../../../lib/engine/confirm.js';
import type { PhaseOptions } from '../../../lib/engine/phase.js';
import type { Context, SessionOptions } from '../../../lib/engine/session.js';
import type { InventoryHost } from '../../../lib/model/config/config.js';
import type { Rehearsal } from '../../../lib/ports/cluster/rehearsal.js';
import { forRehearsals } from '../../../lib/ports/host/overlay.js';
import { failureOn } from './connect.js';
import type { Fleet } from './fleet.js';
import { throughLead } from './lead.js';
import { createLedger, type Ledger } from './ledger.js';
import type { Member } from './member.js';
import type { ClusterChangeOptions, ClusterResult, HostAction } from './result.js';

type Options = SessionOptions & Pick<PhaseOptions, 'hasTurn'>;

/** What a step is about. Without a host, that is the whole cluster. */
export interface Step {
  readonly host?: string;
  readonly action: HostAction;
  /** For progress, such as "Joining the cluster". A step without one is not announced. */
  readonly title?: string;
  /** In a dry run it sees the host's real files, since the API would refuse credentials that were only rehearsed. */
  readonly seesRealFiles?: boolean;
}

export interface Pass {
  readonly fleet: Fleet;
  readonly dryRun: boolean;
  readonly ledger: Ledger;
  /** Runs library calls on a host. Their changes go in the ledger. */
  onHost<T>(member: Member, step: Omit<Step, 'host'>, work: (options: Options) => Promise<T>): Promise<T>;
  /** The same, with the API server of a control plane. */
  onCluster<T>(lead: Member, step: Step, work: (context: Context) => Promise<T>): Promise<T>;
  /** Does a worker's work. If that fails, the worker is left out of the rest of the pass, which goes on. */
  tolerating(member: Member, work: () => Promise<unknown>): Promise<void>;
}

export interface PassOptions {
  readonly dryRun: boolean;
  /** A dry pass that comes before a real one. Its events say so. */
  readonly isPreview?: boolean;
  /** The cluster does not exist yet. */
  readonly isImagined?: boolean;
  readonly hosts?: readonly Pick<InventoryHost, 'name' | 'role'>[];
}

export function createPass(
  fleet: Fleet,
  { dryRun, isPreview, isImagined = false, hosts = fleet.file.hosts }: PassOptions,
): Pass {
  const ledger = createLedger(hosts);
  const rehearsal: Rehearsal | undefined = dryRun ? { objects: new Map(), isEmpty: isImagined } : undefined;
  const machines = new Map(fleet.members.map(({ name, host }) => [name, dryRun ? forRehearsals(host) : host]));

  async function take<T>(
    member: Member,
    { host, action, title, seesRealFiles }: Step,
    work: (options: Options) => Promise<T>,
  ): Promise<T> {
    const base = fleet.on({ host: (!seesRealFiles && machines.get(member.name)) || member.host });
    function onEvent({ host: _, ...event }: TkadmEvent): void {
      ledger.note(host, action, event);
      base.onEvent?.({ ...event, ...(host && { host }), ...(isPreview && { preview: true }) });
    }
    const announce = (topic: 'step-start' | 'step-end' | 'step-failed'): void =>
      void (
        title &&
        onEvent({ kind: 'info', topic, subject: action, message: title, time: fleet.local.clock.now().toISOString() })
      );
    announce('step-start');
    const result = await work({ ...base, onEvent, dryRun, rehearsal, hasTurn: true }).catch((error: unknown) => {
      announce('step-failed');
      throw host ? failureOn(host, error) : error;
    });
    announce('step-end');
    return result;
  }

  return {
    fleet,
    dryRun,
    ledger,
    onHost: (member, step, work) => take(member, { ...step, host: member.name }, work),
    onCluster: (lead, step, work) => take(lead, step, (options) => throughLead(options, lead, work)),
    async tolerating(member, work): Promise<void> {
      if (ledger.failureOf(member.name)) return;
      await work().catch((cause: unknown) => {
        if (member.listed.role !== 'worker' || codeOf(cause) === 'cancelled') throw cause;
        const error = failureOn(member.name, cause);
        ledger.fail(error);
        const warning = {
          kind: 'warning',
          host: member.name,
          message: `Going on without this host: ${error.message}`,
          hint: error.hint,
        } as const;
        fleet
          .on(member)
          .onEvent?.({ ...warning, ...(isPreview && { preview: true }), time: fleet.local.clock.now().toISOString() });
      });
    },
  };
}

/** Asks, if the caller wants to be asked. */
export function askAbout<Result extends ClusterResult>(
  options: ClusterChangeOptions<Result>,
  question: string,
  result: Result,
  done?: string,
): Promise<void> {
  const changes = [...result.hosts.flatMap((host) => host.changes), ...result.changes];
  return requireConsent(options, { question, changes, result }, done);
}
