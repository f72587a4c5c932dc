import coerce from 'semver/functions/coerce.js';
import { warnOfLastingCause } from '../../base/effects/lasting-cause.js';
import { redact } from '../../base/effects/redact.js';
import { messageOf } from '../../base/errors/error.js';
import { NotYet, retry, withDeadline } from '../../base/time/retry.js';
import type { PhaseContext } from '../../engine/phase.js';
import type { ExternalEtcd } from '../../model/config/resolved.js';
import { readTls } from '../../ports/etcd/access.js';
import type { HostPort } from '../../ports/host/port.js';
import type { TlsSettings } from '../../ports/net/dial.js';
import { type Check, error, type Finding } from './check.js';

type Context = Pick<PhaseContext, 'config' | 'host' | 'etcd' | 'report' | 'clock' | 'signal'>;

const OLDEST_ETCD = '3.5.24';
/** What kubeadm gives one request. */
const ANSWER_WITHIN = 10_000;
const HINT = 'Check that it runs, and the endpoints and files under `etcd.external`.';
const FILE_FIELDS = ['caFile', 'certFile', 'keyFile'] as const;

export function externalEtcdFiles(host: HostPort, etcd: ExternalEtcd): Check {
  return {
    name: 'ExternalEtcdClientCertificates',
    async run(): Promise<Finding[]> {
      const findings: Finding[] = [];
      for (const field of FILE_FIELDS) {
        const path = etcd[field];
        if (!path || (await host.stat(path))) continue;
        findings.push(error(`There is no ${path}`, `Copy it to this host, or correct \`etcd.external.${field}\`.`));
      }
      return findings;
    },
  };
}

export function externalEtcdVersion(context: Context, etcd: ExternalEtcd): Check {
  return {
    name: 'ExternalEtcdVersion',
    async run(isWorthWaiting): Promise<Finding[]> {
      for (const path of FILE_FIELDS.map((field) => etcd[field])) {
        if (path && !(await context.host.stat(path)))
          return [error(`Cannot ask etcd for its version without ${path}`, 'Copy it to this host.')];
      }
      const tls = await readTls(context.host, etcd);
      const endpoints = etcd.httpEndpoints?.length ? etcd.httpEndpoints : etcd.endpoints;
      return (
        await Promise.all(endpoints.map((endpoint) => endpointFindings(context, { endpoint, tls, isWorthWaiting })))
      ).flat();
    },
  };
}

interface Question {
  readonly endpoint: string;
  readonly tls: TlsSettings;
  isWorthWaiting(): boolean;
}

async function endpointFindings(context: Context, question: Question): Promise<Finding[]> {
  const name = `etcd at ${redact(question.endpoint)}`;
  try {
    const version = await askVersion(context, question);
    if (version.compare(OLDEST_ETCD) >= 0) return [];
    return [error(`${name} is version ${version}, and ${OLDEST_ETCD} is the oldest that will do`, 'Upgrade it.')];
  } catch (cause) {
    return [error(`${name} does not tell its version. ${redact(messageOf(cause))}`, HINT)];
  }
}

function askVersion(
  { config, etcd, report, clock, signal }: Context,
  { endpoint, tls, isWorthWaiting }: Question,
): Promise<NonNullable<ReturnType<typeof coerce>>> {
  const attempts = { what: `etcd at ${redact(endpoint)}`, timeout: config.node.timeouts.etcdAPICall };
  const warnIfLasting = warnOfLastingCause(attempts, clock, report);
  const onNotYet = (obstacle: NotYet): void => {
    if (!isWorthWaiting()) throw obstacle;
    warnIfLasting(obstacle);
  };
  return retry({ ...attempts, clock, signal, onNotYet }, async (attempt) => {
    const asking = withDeadline(attempt, ANSWER_WITHIN, (soon) =>
      etcd.using({ tls }).askVersion(endpoint, { signal: soon }),
    );
    const { status, version: text } = await asking.catch((cause) => {
      // Waiting does not mend a certificate.
      throw /certificate|SSL/i.test(messageOf(cause)) ? cause : new NotYet(messageOf(cause), { hint: HINT });
    });
    if (status >= 500) throw new NotYet(`HTTP ${status}`, { hint: HINT });
    const version = coerce(text);
    if (!version) throw new Error(`Its answer (HTTP ${status}) is not etcd's`);
    return version;
  });
}
