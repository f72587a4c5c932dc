// An API server that lacks a key for the data in etcd keeps running, so only its log tells.

import { TkadmError } from '../../base/errors/error.js';
import type { Container } from '../../ports/cri/runtime.js';
import { containerLogLines, shown } from '../../ports/executor/log-lines.js';
import { everySecond } from './every-second.js';
import type { DiagnosisContext, NodeOnHost } from './kubelet.js';

/** A missing provider or a wrong key. A KMS plugin that does not answer is not among them, since it may come up. */
const REASONS = [
  'identity transformer tried to read encrypted data',
  'no matching prefix found',
  'no matching key was found',
  'invalid padding on input',
  'output array was not large enough for encryption',
  'message authentication failed',
];
const COMPLAINT = new RegExp(`unable to transform key \\\\*"/[^/"]+/([^/"]+)/.*?(${REASONS.join('|')})`);

interface Complaint {
  /** As etcd's keys name it, such as `secrets`. */
  readonly resource: string;
  readonly reason: string;
  readonly line: string;
}

/** What an API server has said that it cannot decrypt. Nothing for any other container. */
export async function unreadableResources(context: NodeOnHost, container: Container): Promise<string[] | undefined> {
  const resources = new Set((await complaintsOf(context, container)).map(({ resource }) => resource));
  return resources.size > 0 ? [...resources] : undefined;
}

/**
 * Throws if a running API server cannot decrypt its data.
 * @param isTolerated whether a resource may stay unreadable. Secrets never may: the server does not get ready without them.
 */
export async function requireDecryption(
  context: NodeOnHost,
  container: Container,
  isTolerated: (resource: string) => boolean,
): Promise<undefined> {
  const complaints = await complaintsOf(context, container);
  const found = complaints.find(({ resource }) => resource === 'secrets' || !isTolerated(resource));
  if (!found) return undefined;
  throw new TkadmError({
    code: 'cannot-decrypt',
    message: `kube-apiserver cannot decrypt the cluster's ${found.resource}: ${found.reason}`,
    evidence: [shown(found.line)],
    hint: 'Its --encryption-provider-config must name a file with every key that the data was encrypted with. Put back the flag or the missing key.',
  });
}

/**
 * Makes a check to call all through the wait for a restarted component. A ready API server is checked too, since it
 * gets ready without reading most resources.
 * @param before the resources that were unreadable before the restart
 */
export function watchDecryption(
  context: DiagnosisContext,
  before: readonly string[] = [],
): (container: Container, isReady: boolean) => Promise<unknown> {
  const look = (container: Container): Promise<undefined> =>
    requireDecryption(context, container, (resource) => before.includes(resource));
  const lookSometimes = everySecond(context.clock, look);
  return (container, isReady) => (isReady ? look(container) : lookSometimes(container));
}

async function complaintsOf({ config, host }: NodeOnHost, { id, name }: Container): Promise<Complaint[]> {
  if (name !== 'kube-apiserver') return [];
  // The other watches report a runtime that is down, and a dry run may have no right to read logs.
  const log = await host
    .runtime(config.node.criSocket)
    .containerStatus(id)
    .then((status) => (status?.logPath ? host.readText(status.logPath) : undefined))
    .catch(() => undefined);
  return containerLogLines(log ?? '').flatMap((line) => {
    const [, resource, reason] = COMPLAINT.exec(line) ?? [];
    return resource && reason ? [{ resource, reason, line }] : [];
  });
}
