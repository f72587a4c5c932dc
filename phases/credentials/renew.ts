import { together } from '../../lib/effects/together.js';
import { TkadmError } from '../../lib/errors/error.js';
import { datingProblem, expiryOf, formatTime } from '../../lib/pki/verify.js';
import { parseDuration } from '../../lib/time/duration.js';
import { withSession } from '../../lib/workflow/session.js';
import { isInUse } from '../certs/catalog.js';
import { type CertificateOptions, existingAuthority, type NodeContext, nodeContext } from './node.js';
import { type Renewable, renewables } from './renewable.js';

/** What {@link renewCertificates} takes. */
export interface RenewOptions extends CertificateOptions {
  /** As `kubeadm certs renew` names them, such as `apiserver` and `admin.conf`. All by default. */
  readonly names?: readonly string[];
}

/** What became of one certificate. */
export interface Renewal {
  readonly name: string;
  /** `external` when its CA's key is not on this node. */
  readonly status: 'renewed' | 'missing' | 'external';
  /** Of the new certificate, in RFC 3339. */
  readonly expirationDate?: string;
}

/** Renews this control plane's certificates, keeping their subjects, names and key algorithms. It restarts nothing. */
export function renewCertificates(options: RenewOptions = {}): Promise<{ readonly certificates: readonly Renewal[] }> {
  return withSession(options, async (session) => {
    await session.lock();
    return { certificates: await renewOnNode(await nodeContext(session, options), options.names) };
  });
}

/** The same inside a run, which holds the lock already. */
export async function renewOnNode(context: NodeContext, names: readonly string[] = ['all']): Promise<Renewal[]> {
  const known = renewables();
  const unknown = names.find((name) => name !== 'all' && !known.some((spec) => spec.name === name));
  if (unknown !== undefined) {
    throw new TkadmError({
      code: 'unknown-certificate',
      message: `There is no certificate named ${JSON.stringify(unknown)} to renew`,
      hint: `Name all, or any of ${known.map(({ name }) => name).join(', ')}.`,
    });
  }
  const chosen = known.filter(
    ({ name, authority }) =>
      names.includes(name) || (names.includes('all') && isInUse(authority, context.config.cluster)),
  );
  // Every certificate and CA is read first, so that a damaged one stops this before anything changes.
  const steps = await together(chosen.map((spec) => plan(context, spec)));
  return together(steps.map(async (step) => (typeof step === 'function' ? step() : step)));
}

async function plan(context: NodeContext, spec: Renewable): Promise<Renewal | (() => Promise<Renewal>)> {
  const { name } = spec;
  const held = await spec.read(context);
  if (!held) return { name, status: 'missing' };
  const { signer, bundle, path } = await existingAuthority(context, spec.authority);
  if (!signer) return { name, status: 'external' };

  const terms = { now: context.clock.now(), lifetime: parseDuration(context.config.cluster.certificateValidityPeriod) };
  const problem = datingProblem(signer.certificate, terms.now);
  if (problem) {
    const hint = "Check this host's clock. If it is right, the CA must be replaced first.";
    throw new TkadmError({ code: 'expired-certificate', message: `The CA ${path} ${problem}`, hint });
  }
  return async () => {
    const renewed = await held.renew({ signer, bundle }, terms);
    return { name, status: 'renewed', expirationDate: formatTime(expiryOf(renewed)) };
  };
}
