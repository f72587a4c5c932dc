import { parseDuration } from '../../base/time/duration.js';
import { expiryOf, formatTime } from '../../model/pki/verify.js';
import { kubeletCertificate } from '../../node/kubelet/certificate.js';
import { expirationOf } from '../certificates/expiration.js';
import { hasRenewalTimer } from '../certificates/timer.js';
import { error, type Finding, JOIN_AGAIN, type StatusContext, type StatusProblem, warning } from './check.js';

const NOTICE = 30 * 86_400_000;

interface Dated {
  readonly name: string;
  readonly expiry: number;
  readonly remedy: string;
  /** It is renewed without anyone's help, so only its having expired is news. */
  readonly renewsItself?: boolean;
}

export async function certificateStatus(context: StatusContext): Promise<Finding> {
  const { config, host, clock } = context;
  const isControlPlane = config.node.role === 'control-plane';
  const { certificates = [], certificateAuthorities = [] } =
    config.node.role === 'worker' ? {} : await expirationOf(context);
  // The timer renews any other before the notice would begin.
  const isShortLived =
    parseDuration(config.cluster.certificateValidityPeriod) < 3 * NOTICE && (await hasRenewalTimer(host));
  const renew = 'Run `tkadm certs renew all --restart`.';
  const dated: Dated[] = [...certificates, ...certificateAuthorities].flatMap(
    ({ name, expirationDate, caName, externallyManaged }) => {
      const remedy = !caName
        ? externallyManaged
          ? 'Have a new one made where its key is kept.'
          : 'Run `tkadm cluster rotate ca --config FILE`.'
        : externallyManaged
          ? 'Have your external CA issue a new one.'
          : renew;
      const renewsItself = isShortLived && remedy === renew;
      return expirationDate ? [{ name, expiry: Date.parse(expirationDate), remedy, renewsItself }] : [];
    },
  );
  const kubelet = context.observed.isUnregistered ? undefined : await kubeletCertificate(host);
  if (kubelet) {
    const remedy = isControlPlane ? renew : JOIN_AGAIN;
    dated.push({ name: 'kubelet.conf', expiry: expiryOf(kubelet).getTime(), remedy, renewsItself: true });
  }

  const now = clock.now().getTime();
  const problems = dated.flatMap(({ name, expiry, remedy, renewsItself }): StatusProblem[] => {
    if (expiry <= now) return [error(`The certificate of ${name} expired at ${formatTime(new Date(expiry))}`, remedy)];
    return expiry - now < NOTICE && !renewsItself
      ? [warning(`The certificate of ${name} expires at ${formatTime(new Date(expiry))}`, remedy)]
      : [];
  });
  // Only the first control plane has super-admin.conf, and it is best kept elsewhere.
  const missing = [...certificates, ...certificateAuthorities].filter(
    ({ name, missing }) => missing && name !== 'super-admin.conf',
  );
  const [first] = dated.toSorted((a, b) => a.expiry - b.expiry);
  return {
    detail: first ? `first to expire: ${first.name}, ${formatTime(new Date(first.expiry)).slice(0, 10)}` : 'none',
    problems: [
      ...problems,
      ...missing.map(({ name }) =>
        error(
          `The certificate of ${name} is missing`,
          'Put it back, or make it again with its phase of `tkadm init phase`.',
        ),
      ),
    ],
  };
}
