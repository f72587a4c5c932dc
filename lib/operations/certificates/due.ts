// What the renewal timer runs.

import { messageOf, TkadmError } from '../../base/errors/error.js';
import { formatDuration, parseDuration } from '../../base/time/duration.js';
import { withSession } from '../../engine/session.js';
import { expiryOf, formatTime } from '../../model/pki/verify.js';
import { certificateSteps, RESTARTED_FOR_CERTIFICATES } from '../../node/changes/certificates.js';
import { readJournal } from '../../node/store/journal.js';
import { RENEWAL } from '../../node/store/records.js';
import { recall, remember } from '../../node/store/store.js';
import { printRecord } from '../../ports/host/records.js';
import { renewablesInUse } from './in-use.js';
import { type CertificateOptions, nodeContext } from './node.js';
import { type RenewResult, renewCertificates, renewedAmong } from './renew.js';

/** The part of `certificateValidityPeriod` that is left when a certificate is renewed. */
const MARGIN = 1 / 3;
/** Those that were made moments apart are renewed together, so that their programs restart only once. */
const SAME_TIME = 60_000;

/**
 * Renews the certificates that have less than a third of `certificateValidityPeriod` left, and restarts what uses them.
 * It notes how that went, for `nodeStatus`. If nothing is due, it does not even lock the host.
 */
export function renewDueCertificates(options: CertificateOptions = {}): Promise<RenewResult> {
  return withSession(options, async (session) => {
    const { host, clock } = session;
    const earlier = await recall(host, RENEWAL).catch(() => undefined);
    async function note(outcome: { renewedAt?: string; failure?: string; hint?: string }): Promise<void> {
      const content = { checkedAt: formatTime(clock.now()), renewedAt: earlier?.renewedAt, ...outcome };
      await remember(host.notes, RENEWAL, printRecord(RENEWAL, content));
    }

    try {
      const context = await nodeContext(session, options);
      const within =
        Math.round((parseDuration(context.config.cluster.certificateValidityPeriod) * MARGIN) / 1_000) * 1_000;
      const held = await Promise.all((await renewablesInUse(context)).map((spec) => spec.read(context)));
      const isDue =
        held.some((one) => one && expiryOf(one.certificate).getTime() - clock.now().getTime() <= within) ||
        // An earlier run may have renewed them and got no further.
        (await readJournal(host)) !== undefined ||
        (await certificateSteps(context, RESTARTED_FOR_CERTIFICATES)).length > 0;
      const result = isDue
        ? await renewCertificates({ ...options, restart: true, expiringWithin: formatDuration(within + SAME_TIME) })
        : { certificates: [], restarted: [] };
      refuseExternal(result);
      await note(renewedAmong(result.certificates).length > 0 ? { renewedAt: formatTime(clock.now()) } : {});
      return result;
    } catch (error) {
      await note({ failure: messageOf(error), hint: error instanceof TkadmError ? error.hint : undefined });
      throw error;
    }
  });
}

function refuseExternal({ certificates }: RenewResult): void {
  const names = certificates.filter(({ status }) => status === 'external').map(({ name }) => name);
  if (names.length === 0) return;
  const message = `These are due, and their CA is external: ${names.join(', ')}`;
  throw new TkadmError({ code: 'external-ca', message, hint: 'Have that CA issue new ones.' });
}
