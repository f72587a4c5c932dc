import type { V1Node, V1Pod } from '@kubernetes/client-node';
import parse from 'semver/functions/parse.js';
import { inPool } from '../../base/effects/pool.js';
import { NotYet } from '../../base/time/retry.js';
import { parseVersion } from '../../base/versions/version.js';
import { NODES, nodeRef } from '../../model/objects/refs.js';
import type { Obstacle } from './budgets.js';
import { type NodeContext, PAUSE, pathOf, podsOn, poll, readyCondition } from './context.js';

const NO_NETWORK = /NetworkPluginNotReady|network plugin (is )?not ready/i;
const FAILING = /BackOff$|Error$|^Err|^InvalidImageName$/;
const AT_ONCE = 8;
/** Each node that is not Ready may cost a request, so many of them are looked at less often. */
const PAUSE_PER_NODE = 100;

/** Waits until a Node reports this kubelet version or a later one, and with `mustBeReady` is Ready in the same report. */
export async function waitForKubeletVersion(
  context: NodeContext,
  name: string,
  {
    version,
    mustBeReady,
    timeout,
  }: { readonly version: string; readonly mustBeReady: boolean; readonly timeout: number },
): Promise<void> {
  // It throws for a version that no kubelet could ever report.
  parseVersion(version);
  const what = `${name} to ${mustBeReady ? 'be Ready with' : 'report'} the kubelet ${version}`;
  await poll(context, { what, timeout, hint: lookAt(name) }, async () => {
    const node = await context.cluster.get<V1Node>(nodeRef(name));
    const reported = node?.status?.nodeInfo?.kubeletVersion;
    if (node && !isAtLeast(reported, version))
      throw new NotYet(`${name} reports ${reported ? `the kubelet ${reported}` : 'no version'}`, { after: PAUSE });
    const obstacle = mustBeReady || !node ? await whyNotReady(context, name, node) : undefined;
    if (obstacle) throw new NotYet(obstacle.message, { hint: obstacle.hint, after: PAUSE });
  });
}

/** Waits until all these Nodes are Ready. */
export async function waitUntilReady(
  context: NodeContext,
  names: readonly string[],
  { timeout }: { readonly timeout: number },
): Promise<void> {
  const [first] = names;
  if (first === undefined) return;
  const { cluster } = context;
  const isAlone = names.length === 1;
  const what = `${isAlone ? first : `${names.length} nodes`} to be Ready`;
  await poll(context, { what, timeout, hint: lookAt(isAlone ? first : 'each of those nodes') }, async () => {
    const doubtful = new Set(names);
    if (!isAlone)
      for await (const { Name = '', Status = '' } of cluster.rows(NODES))
        if (/^Ready\b/.test(Status)) doubtful.delete(Name);
    const answers = await inPool(AT_ONCE, [...doubtful], async (name) =>
      whyNotReady(context, name, await cluster.get<V1Node>(nodeRef(name))),
    );
    const obstacles = answers.filter((answer) => answer !== undefined);
    if (obstacles.length === 0) return;
    throw new NotYet(obstacles.map(({ message }) => message).join('; '), {
      hint: obstacles.find(({ hint }) => hint)?.hint,
      after: Math.max(2 * PAUSE, obstacles.length * PAUSE_PER_NODE),
    });
  });
}

function lookAt(where: string): string {
  return `Run \`journalctl -u kubelet\` on ${where} to see what the kubelet lacks, and then run the same command again.`;
}

async function whyNotReady(
  context: NodeContext,
  name: string,
  node: V1Node | undefined,
): Promise<Obstacle | undefined> {
  if (!node) return { message: `${name} has not registered` };
  const ready = readyCondition(node);
  if (ready?.status === 'True') return undefined;
  const cause = ready?.message || ready?.reason || 'its kubelet has not reported yet';
  const message = `${name} is not Ready: ${cause}`;
  if (!NO_NETWORK.test(cause)) return { message };
  const failing = (await podsOn(context, name)).flatMap((pod) => {
    const failure = failureOf(pod);
    return failure ? [{ pod, failure }] : [];
  });
  const { namespace, name: pod } = failing[0]?.pod.metadata ?? {};
  if (!pod) return { message };
  return {
    message: `${message} (failing there: ${failing.map(({ pod, failure }) => `${pathOf(pod)} ${failure}`).join(', ')})`,
    hint: `See why the pod fails with \`kubectl -n ${namespace} describe pod ${pod}\`, and in its log.`,
  };
}

function failureOf({ status }: V1Pod): string | undefined {
  for (const { state, image } of [...(status?.initContainerStatuses ?? []), ...(status?.containerStatuses ?? [])]) {
    const reason = state?.waiting?.reason ?? '';
    if (FAILING.test(reason)) return /Image/.test(reason) ? `with ${reason} for ${image}` : `with ${reason}`;
  }
  return undefined;
}

function isAtLeast(reported: string | undefined, wanted: string): boolean {
  // A vendor's suffix, as in v1.34.3-eks-1, does not make a version a pre-release.
  const upstream = (version: string): string => version.replace(/^([^-+]*)-(?!(alpha|beta|rc)\.).*/, '$1');
  return (parse(upstream(reported ?? ''))?.compare(upstream(wanted)) ?? -1) >= 0;
}
