// The founding rule: who may start a cluster, and when.

import { TkadmError } from '../../../lib/base/errors/error.js';
import { NotYet } from '../../../lib/base/time/retry.js';
import { founderOf } from '../../../lib/model/plan/nodes.js';
import { type Answer, askPeers, describeAnswer, showsCluster } from './peers.js';
import type { Planned } from './planned.js';

/** A peer that is switched off must not hold up the rest for long. */
const PROMPTLY = 3_000;
/** What kubeadm gives a request, for a peer that may only be slow. */
const PATIENTLY = 10_000;

/** Asks the peers again and again, until `decide` makes something of their answers rather than throw {@link NotYet}. */
export function watchPeers<T>(
  planned: Planned,
  decide: (answers: readonly Answer[], signal: AbortSignal) => T | Promise<T>,
): Promise<T> {
  const attempts = { what: 'the cluster', timeout: planned.settings.node.timeouts.discovery, interval: 1_000 };
  let within = PROMPTLY;
  return planned.context.retry(attempts, async (signal) => {
    const answers = await askPeers(planned, within, signal);
    // The cluster is there, so if these answers do not serve, the silent ones get longer next time.
    if (answers.some(showsCluster)) within = PATIENTLY;
    // Silence counts as no cluster, so a lost packet or a stall of this host must not pass for it.
    const isInDoubt = !answers.some(showsCluster) && answers.some(({ state }) => state === 'silent');
    const mayFound = founderOf(planned.nodes)?.name === planned.own.name;
    return decide(isInDoubt && mayFound ? await askPeers(planned, PATIENTLY, signal) : answers, signal);
  });
}

/** Why a node cannot join yet. */
export function notJoinable(answers: readonly Answer[], awaited: string | undefined): NotYet {
  const sign = answers.find(showsCluster);
  return sign
    ? new NotYet(`${describeAnswer(sign)} answers, but nothing that this node could join by`, {
        code: 'cluster-not-joinable',
        hint: 'Run `tkadm status` on that node, mend what it names, and run the same command again.',
      })
    : new NotYet(`no planned node has it yet, and it is for ${awaited} to set it up`, {
        code: 'cluster-not-found',
        hint: `Run init on ${awaited}, check that this host can reach it, and run the same command again.`,
      });
}

/** Returns only if this node may found the cluster, now that its peers have given these answers. */
export function requireRightToFound({ context, given, own, nodes }: Planned, answers: readonly Answer[]): void {
  const founder = founderOf(nodes);
  if (founder?.name !== own.name || answers.some(showsCluster)) throw notJoinable(answers, founder?.name);
  const { foundBefore } = given.plan ?? {};
  if (!(context.clock.now().getTime() < Date.parse(foundBefore ?? ''))) {
    throw new TkadmError({
      code: 'founding-expired',
      message: `No planned node has the cluster, and ${own.name} may not found one${foundBefore ? ` since ${foundBefore}` : ''}`,
      hint: 'If the cluster exists, bring a node of it back, or use `tkadm restore`. Only if it never did, move foundBefore in this file.',
    });
  }
  const peers = nodes.filter(({ name }) => name !== own.name);
  const silent = peers.filter(({ name }) =>
    answers.every(({ peer, state }) => peer?.name !== name || state === 'silent'),
  );
  const unheard = silent.length > 0 ? ` No answer came from ${silent.map(({ name }) => name).join(', ')}.` : '';
  context.report.info(`No planned node has the cluster, so ${own.name} founds it.${unheard}`);
}
