import { together } from '../../base/effects/together.js';
import { TkadmError } from '../../base/errors/error.js';
import { parseDuration } from '../../base/time/duration.js';
import { withSession } from '../../engine/session.js';
import { datingProblem, expiryOf, formatTime } from '../../model/pki/verify.js';
import { ensureSigners } from '../../node/credentials/signer.js';
import { renewablesInUse } from './in-use.js';
import { type CertificateOptions, existingAuthority, type NodeContext, nodeContext } from './node.js';
import { type Renewable, renewables } from './renewable.js';
import { restartForCertificates } from './restart.js';

/** What {@link renewCertificates} takes. */
export interface RenewOptions extends CertificateOptions {
  /** As `kubeadm certs renew` names them, such as `apiserver` and `admin.conf`. All by default. */
  readonly names?: readonly string[];
  /** A Go duration. Only certificates with less than that left are renewed. */
  readonly expiringWithin?: string;
  /** Also restarts what runs with an older certificate than the one on disk, and renews a kubelet's that has expired. */
  readonly restart?: boolean;
}

/** What became of one certificate. */
export interface Renewal {
  readonly name: string;
  /** `external` when its CA's key is not on this node, and `not-due` when it outlasts `expiringWithin`. */
  readonly status: 'renewed' | 'missing' | 'external' | 'not-due';
  /** Of the certificate that is now there, in RFC 3339. */
  readonly expirationDate?: string;
}

/** What {@link renewCertificates} returns. */
export interface RenewResult {
  readonly certificates: readonly Renewal[];
  /** The static pods, and perhaps `kubelet`, in the order of their restarts. */
  readonly restarted: readonly string[];
}

/** Renews this control plane's certificates, keeping their subjects, names and key algorithms. */
export function renewCertificates(options: RenewOptions = {}): Promise<RenewResult> {
  const { names, expiringWithin, restart } = options;
  return withSession(options, async (session) => {
    const within = expiringWithin === undefined ? undefined : parseDuration(expiringWithin);
    await session.lock();
    const context = await nodeContext(session, options);
    const certificates = await renewOnNode(context, names, within);
    await ensureSigners(context);
    if (!restart) return { certificates, restarted: [] };
    return { certificates, restarted: await restartForCertificates(context, renewedAmong(certificates)) };
  });
}

export function renewedAmong(renewals: readonly Renewal[]): string[] {
  return renewals.filter(({ status }) => status === 'renewed').map(({ name }) => name);
}

/**
 * Renews inside a run, which holds the lock already.
 * @param within only those with fewer milliseconds left
 */
export async function renewOnNode(
  context: NodeContext,
  names: readonly string[] = ['all'],
  within?: number,
): Promise<Renewal[]> {
  const known = renewables();
  const unknown = names.find((name) => name !== 'all' && !known.some((spec) => spec.name === name));
  if (unknown !== undefined) {
    throw new TkadmError({
      code: 'unknown-certificate',
      message: `There is no certificate named ${JSON.stringify(unknown)} to renew`,
      hint: `Name all, or any of ${known.map(({ name }) => name).join(', ')}.`,
    });
  }
  const usual = names.includes('all') ? (await renewablesInUse(context)).map(({ name }) => name) : [];
  const chosen = known.filter(({ name }) => names.includes(name) || usual.includes(name));
  // Every certificate and CA is read first, so that a damaged one stops this before anything changes.
  const steps = await together(chosen.map((spec) => plan(context, spec, within)));
  return together(steps.map(async (step) => (typeof step === 'function' ? step() : step)));
}

async function plan(
  context: NodeContext,
  spec: Renewable,
  within = Number.POSITIVE_INFINITY,
): Promise<Renewal | (() => Promise<Renewal>)> {
  const { name } = spec;
  const held = await spec.read(context);
  if (!held) return { name, status: 'missing' };
  const expiry = expiryOf(held.certificate);
  if (expiry.getTime() - context.clock.now().getTime() > within)
    return { name, status: 'not-due', expirationDate: formatTime(expiry) };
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
