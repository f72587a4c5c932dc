// The tokens that a kubelet has put into its pods.

import { createHash, createPublicKey, type KeyObject } from 'node:crypto';
import { valueAt } from '../../../base/yaml/value.js';
import { argValue } from '../../../model/config/derived.js';
import { KUBELET_DIRECTORY } from '../../../model/paths.js';
import type { HostPort } from '../../../ports/host/port.js';
import { tryParseJson } from '../../../ports/host/records.js';
import type { NodeWork, RotatingNode } from '../procedure.js';

const LARGEST_TOKEN = 16_384;

function partOf(token: string, index: number, field: string): unknown {
  return valueAt(tryParseJson(Buffer.from(token.split('.')[index] ?? '', 'base64url').toString()), [field]);
}

/** Kubernetes names a token's key by the digest of its public half. */
export function isSignedWith(token: string, key: KeyObject): boolean {
  const publicKey = createPublicKey(key).export({ type: 'spki', format: 'der' });
  return partOf(token, 0, 'kid') === createHash('sha256').update(publicKey).digest('base64url');
}

/** Left alone, a kubelet keeps a token for up to a day. One that starts anew asks for all of them again, and its pods keep running. */
export async function refreshProjectedTokens(node: RotatingNode, retired: KeyObject): Promise<NodeWork> {
  const { config, host, rotation, isFinishing, dryRun } = node;
  if (rotation.stage !== 'tokens' && !(rotation.stage === 'ready' && isFinishing)) return {};
  // A preview must work while the runtime is down, and cannot see the refresh that it has only pretended.
  if (dryRun) return rotation.stage === 'tokens' ? { restarts: ['kubelet'] } : {};
  if ((await podsWithOldTokens(node, retired)).length === 0) return {};
  const settled = (): Promise<void> =>
    host.waitFor({
      what: "the kubelet to refresh its pods' tokens",
      timeout: config.node.timeouts.kubeletHealthCheck,
      interval: 1_000,
      hint: 'Check that the kubelet reaches the API, or delete those pods. Then run the same command again.',
      check: async () => (await podsWithOldTokens(node, retired)).join(', ') || true,
    });
  return { restarts: ['kubelet'], settled };
}

async function podsWithOldTokens({ config, host, observed }: RotatingNode, retired: KeyObject): Promise<string[]> {
  const root = argValue(observed.kubelet.flags, 'root-dir') ?? KUBELET_DIRECTORY;
  const pods = (await host.runtime(config.node.criSocket).sandboxes()).filter(({ state }) => state === 'ready');
  const found = await Promise.all(
    pods.map(async ({ uid, namespace, name }) => {
      const texts = await textsUnder(host, `${root}/pods/${uid}/volumes/kubernetes.io~projected`);
      // One that never expires has come from a Secret, and no kubelet renews it.
      const isOld = texts.some((text) => isSignedWith(text, retired) && partOf(text, 1, 'exp') !== undefined);
      return isOld ? [`${namespace}/${name}`] : [];
    }),
  );
  return found.flat();
}

/** A volume's own bookkeeping starts with two dots. */
async function textsUnder(host: HostPort, path: string): Promise<string[]> {
  const stat = await host.stat(path);
  if (stat?.type === 'file') return stat.size > LARGEST_TOKEN ? [] : [(await host.readText(path)) ?? ''];
  const names = (stat?.type === 'directory' && (await host.list(path))) || [];
  const inside = names.filter((name) => !name.startsWith('..')).map((name) => textsUnder(host, `${path}/${name}`));
  return (await Promise.all(inside)).flat();
}
