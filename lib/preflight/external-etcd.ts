import coerce from 'semver/functions/coerce.js';
import type { ExternalEtcd } from '../config/resolved.js';
import { redact } from '../effects/redact.js';
import { messageOf } from '../errors/error.js';
import type { HostPort } from '../host/port.js';
import type { TlsSettings } from '../net/dial.js';
import { NotYet, retry } from '../time/retry.js';
import type { PhaseContext } from '../workflow/phase.js';
import { type Check, error, type Finding } from './check.js';

type Context = Pick<PhaseContext, 'host' | 'clock' | 'signal'>;

const OLDEST_ETCD = '3.5.24';
const PATIENCE = 10_000;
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
    async run(): Promise<Finding[]> {
      const tls: Record<string, string> = {};
      for (const field of FILE_FIELDS) {
        const path = etcd[field];
        if (!path) continue;
        const text = await context.host.readText(path);
        if (text === undefined)
          return [error(`Cannot ask etcd for its version without ${path}`, 'Copy it to this host.')];
        tls[field.replace('File', '')] = text;
      }
      const endpoints = etcd.httpEndpoints?.length ? etcd.httpEndpoints : etcd.endpoints;
      return (await Promise.all(endpoints.map((endpoint) => endpointFindings(context, endpoint, tls)))).flat();
    },
  };
}

async function endpointFindings(context: Context, endpoint: string, tls: TlsSettings): Promise<Finding[]> {
  const name = `etcd at ${redact(endpoint)}`;
  try {
    const version = await askVersion(context, endpoint, tls);
    if (version.compare(OLDEST_ETCD) >= 0) return [];
    return [error(`${name} is version ${version}, and ${OLDEST_ETCD} is the oldest that will do`, 'Upgrade it.')];
  } catch (cause) {
    const hint = 'Check that it runs, and the endpoints and files under `etcd.external`.';
    return [error(`${name} does not tell its version. ${redact(messageOf(cause))}`, hint)];
  }
}

function askVersion(
  { host, clock, signal }: Context,
  endpoint: string,
  tls: TlsSettings,
): Promise<NonNullable<ReturnType<typeof coerce>>> {
  const url = `${endpoint.replace(/\/+$/, '')}/version`;
  return retry({ what: 'its answer', timeout: PATIENCE, clock, signal }, async (attempt) => {
    const { status, body } = await host.http.request({ url, tls, signal: attempt }).catch((cause) => {
      // Waiting does not mend a certificate.
      throw /certificate|SSL/i.test(messageOf(cause)) ? cause : new NotYet(messageOf(cause));
    });
    if (status >= 500) throw new NotYet(`HTTP ${status}`);
    const version = coerce(/"etcdserver":\s*"([^"]*)"/.exec(body.toString())?.[1]);
    if (!version) throw new Error(`Its answer (HTTP ${status}) is not etcd's`);
    return version;
  });
}
