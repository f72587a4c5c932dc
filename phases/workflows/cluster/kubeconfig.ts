// An administrator's kubeconfig that works on this machine.

import { X509Certificate } from 'node:crypto';
import type { V1SelfSubjectAccessReview } from '@kubernetes/client-node';
import { joinHostPort, splitHostPort } from '../../../lib/base/addresses/address.js';
import { codeOf, messageOf, type Problem, TkadmError } from '../../../lib/base/errors/error.js';
import { withDeadline } from '../../../lib/base/time/retry.js';
import { dumpYaml } from '../../../lib/base/yaml/dump.js';
import { type Session, withSession } from '../../../lib/engine/session.js';
import { fromBase64 } from '../../../lib/model/kubeconfig/client.js';
import { documentOf, type KubeconfigEntry } from '../../../lib/model/kubeconfig/document.js';
import { kubeconfigPath } from '../../../lib/model/paths.js';
import { expiryOf, formatTime } from '../../../lib/model/pki/verify.js';
import { reportWarnings } from '../../../lib/node/defaults/found.js';
import { apiServerAddress } from '../../../lib/node/observe/observe.js';
import { embedFiles, readStored } from '../../../lib/ports/files/kubeconfigs.js';
import type { Host } from '../../../lib/ports/host/host.js';
import { createHost } from '../../../lib/ports/host/local.js';
import { isSameCluster } from './checks.js';
import { readClusterFile } from './file.js';
import type { Absent } from './fleet.js';
import { isControlPlane, type Member } from './member.js';
import type { ClusterOptions } from './options.js';
import { resolveDestination, visitAll } from './visit.js';

const ADMIN_CONF = kubeconfigPath('admin');
const ANSWER_WITHIN = 3_000;
/** Every API server's certificate has this name, whatever its addresses are. */
const SERVER_NAME = 'kubernetes';
const RENEW = 'Run `tkadm certs renew admin.conf` on that host.';
const MAY_DO_ALL = {
  apiVersion: 'authorization.k8s.io/v1',
  kind: 'SelfSubjectAccessReview',
  spec: { resourceAttributes: { verb: '*', group: '*', resource: '*' } },
};

/** A control plane's admin.conf. */
interface Offer extends Pick<Member, 'listed' | 'caPins'> {
  /** `host:port` of its own API server. */
  readonly address: string | undefined;
  readonly entry: KubeconfigEntry;
  /** Why it does not work. */
  readonly refusal?: TkadmError;
  /** Why the API server could not be asked whether it works. */
  readonly doubt?: string;
}

/**
 * The text of an administrator's kubeconfig, from any control plane that answers. It holds a key. Its server is an
 * address that answers from this machine. If there is none, a warning says how to open a tunnel.
 */
export function clusterKubeconfig(options: ClusterOptions): Promise<string> {
  const { onEvent, signal, clock } = options;
  return withSession({ host: withoutFiles(createHost()), onEvent, signal, clock }, async (local) => {
    const file = readClusterFile(options.config);
    reportWarnings(local.report, file.warnings);
    const visited = await visitAll(
      file.hosts.filter((listed) => isControlPlane({ listed })),
      options,
      offerOf,
    );
    const offers = visited.filter((one) => 'entry' in one);
    requireOneCluster(offers);
    // Where one API server has refused, an admin.conf that could not be tried is no better.
    const chosen =
      offers.find(({ refusal, doubt }) => !refusal && !doubt) ??
      (offers.some(({ refusal }) => refusal?.code === 'forbidden') ? undefined : offers.find(({ doubt }) => doubt));
    if (!chosen) throw noneWorks(visited);
    if (chosen.doubt) {
      const message = `No API server has confirmed that the admin.conf of ${chosen.listed.name} works: ${chosen.doubt}`;
      local.report.warn(message, { hint: 'Run `tkadm cluster status`.' });
    }

    const { entry } = chosen;
    if (await answers(local, entry)) return textOf(entry);
    const others = (await addressesOf(local, offers)).map((address) => directTo(entry, address));
    const answered = await Promise.all(others.map((other) => answers(local, other)));
    const direct = others.find((_, index) => answered[index]);
    local.signal.throwIfAborted();
    const silence = `${entry.cluster.server} does not answer from this machine`;
    if (direct) local.report.info(`${silence}, so the kubeconfig has ${direct.cluster.server}`);
    else local.report.warn(`${silence}, and nor does any control plane`, { hint: tunnelHint(chosen) });
    return textOf(direct ?? entry);
  });
}

/** On a control plane, tkadm goes on with the CA's key when admin.conf is refused. Here that would hide the refusal. */
function withoutFiles(host: Host): Host {
  return { ...host, readFile: async () => undefined };
}

function textOf(entry: KubeconfigEntry): string {
  return dumpYaml(documentOf(entry));
}

function directTo(entry: KubeconfigEntry, address: string): KubeconfigEntry {
  const server = `https://${address}`;
  return { ...entry, cluster: { ...entry.cluster, server, 'tls-server-name': SERVER_NAME, 'proxy-url': undefined } };
}

async function offerOf({ listed, caPins, observed, host }: Member, session: Session): Promise<Offer> {
  const { clock, signal } = session;
  const stored = await readStored(session.host, ADMIN_CONF);
  if (!stored) {
    const hint = `Run \`tkadm ${observed.role === 'control-plane' ? 'init phase kubeconfig admin` on that host' : 'cluster apply`'}.`;
    throw new TkadmError({ code: 'missing-kubeconfig', message: `There is no ${ADMIN_CONF}`, hint });
  }
  const entry = await embedFiles(stored.entry, session.host, ADMIN_CONF);
  if (entry.user.exec || entry.user['auth-provider']) {
    const message = `${ADMIN_CONF} gets its credentials from a program of that host`;
    const hint = 'Make a kubeconfig there with `tkadm kubeconfig user`.';
    throw new TkadmError({ code: 'invalid-kubeconfig', message, hint });
  }
  const address = apiServerAddress(observed);
  const offer = { listed, caPins, address, entry };
  const refused = (code: string, reason: string, hint: string): Offer => ({
    ...offer,
    refusal: new TkadmError({ code, message: `${ADMIN_CONF} ${reason}`, hint }),
  });
  const certificate = entry.user['client-certificate-data'];
  const expiry = certificate && expiryOf(new X509Certificate(fromBase64(certificate)));
  if (expiry && expiry <= clock.now()) return refused('expired-certificate', `expired at ${formatTime(expiry)}`, RENEW);

  const kubeconfig = textOf(address ? directTo(entry, address) : entry);
  try {
    const { status } = await withSession({ host: withoutFiles(host), clock, signal }, ({ cluster }) =>
      cluster
        .using({ kubeconfig, proxy: false, timeout: ANSWER_WITHIN })
        .review<V1SelfSubjectAccessReview>({ ...MAY_DO_ALL }),
    );
    const hint = 'Make a kubeconfig on that host with `tkadm kubeconfig user`, for a group that has those rights.';
    return status?.allowed ? offer : refused('forbidden', "has been revoked: it lacks an administrator's rights", hint);
  } catch (cause) {
    const code = codeOf(cause);
    if (code === 'unauthorized' || code === 'untrusted-server' || code === 'forbidden')
      return refused(code, `does not work: ${messageOf(cause)}`, RENEW);
    return { ...offer, doubt: messageOf(cause) };
  }
}

function requireOneCluster(offers: readonly Offer[]): void {
  const [first, ...others] = offers.filter(({ caPins }) => caPins.length > 0);
  const foreign = others.filter((other) => first && !isSameCluster(first, other)).map(({ listed }) => listed.name);
  if (foreign.length === 0) return;
  throw new TkadmError({
    code: 'other-cluster',
    message: `The listed control planes belong to different clusters: ${first?.listed.name} has another CA than ${foreign.join(', ')}`,
    hint: 'Correct their `ssh`, or take those of the other cluster out of the file.',
  });
}

function noneWorks(visited: readonly (Offer | Absent)[]): TkadmError {
  const failures = visited.flatMap((one) => {
    const error = 'error' in one ? one.error : one.refusal;
    return error ? [{ subject: one.listed.name, error }] : [];
  });
  const problems = failures.map(({ subject, error: { message, hint } }): Problem => ({ subject, message, hint }));
  const refusal = visited.flatMap((one) => ('entry' in one && one.refusal) || [])[0];
  const code = (refusal ?? failures[0]?.error)?.code ?? 'missing-kubeconfig';
  return new TkadmError({ code, message: 'No control plane gave an admin.conf that works', problems });
}

/** Where each API server may be reached: at its own address, or where ssh reaches its host. */
async function addressesOf(local: Session, offers: readonly Offer[]): Promise<string[]> {
  const lists = offers.map(async ({ listed: { ssh }, address }) => {
    if (!address || !ssh) return address ? [address] : [];
    const { host } = await resolveDestination(local, ssh);
    return [address, joinHostPort(host, portOf(address))];
  });
  return [...new Set((await Promise.all(lists)).flat())];
}

function answers({ cluster, signal }: Session, entry: KubeconfigEntry): Promise<boolean> {
  return withDeadline(signal, ANSWER_WITHIN, (soon) =>
    cluster.using({ kubeconfig: textOf(entry) }).probe('/api', soon),
  ).then(
    ({ status }) => status === 200,
    () => false,
  );
}

function portOf(address: string): number {
  return splitHostPort(address).port ?? 443;
}

function tunnelHint({ listed: { ssh }, address }: Offer): string {
  if (!ssh || !address) return 'Run `tkadm cluster status`.';
  const port = Math.max(portOf(address), 6443);
  return `Open a tunnel with \`ssh -N -L ${port}:${address} ${ssh}\`, and give kubectl \`--server=https://127.0.0.1:${port} --tls-server-name=${SERVER_NAME}\`.`;
}
