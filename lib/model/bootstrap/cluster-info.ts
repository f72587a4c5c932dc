import { createHmac, timingSafeEqual } from 'node:crypto';
import type { V1ConfigMap } from '@kubernetes/client-node';
import { dumpYaml } from '../../base/yaml/dump.js';
import type { KubeconfigCluster } from '../kubeconfig/document.js';
import { configMapRef, type ObjectRef } from '../objects/refs.js';
import { type BootstrapToken, parseToken } from './token.js';

export const CLUSTER_INFO: ObjectRef = configMapRef('cluster-info', 'kube-public');

/** The key in `cluster-info` that holds a token's signature. */
export function signatureKey(token: string): string {
  return `jws-kubeconfig-${parseToken(token).id}`;
}

/** A detached JWS over the kubeconfig, as the controller manager's signer makes it. */
export function sign(kubeconfig: string, token: string): string {
  const { id, secret } = parseToken(token);
  const header = Buffer.from(JSON.stringify({ alg: 'HS256', kid: id })).toString('base64url');
  const signature = createHmac('sha256', secret).update(`${header}.${Buffer.from(kubeconfig).toString('base64url')}`);
  return `${header}..${signature.digest('base64url')}`;
}

export function isSignedBy(kubeconfig: string, signature: string, token: string): boolean {
  const [expected, given] = [Buffer.from(sign(kubeconfig, token)), Buffer.from(signature)];
  return expected.length === given.length && timingSafeEqual(expected, given);
}

export function signatures(kubeconfig: string, tokens: readonly BootstrapToken[]): Record<string, string> {
  const signers = tokens.filter(({ usages }) => usages.includes('signing'));
  return Object.fromEntries(signers.map(({ token }) => [signatureKey(token), sign(kubeconfig, token)]));
}

/** The public `cluster-info`, already signed, so that a join need not wait for the controller manager. */
export function clusterInfo(cluster: KubeconfigCluster, tokens: readonly BootstrapToken[]): V1ConfigMap {
  const clusters = [{ name: '', cluster }];
  const kubeconfig = dumpYaml({
    apiVersion: 'v1',
    kind: 'Config',
    clusters,
    contexts: null,
    'current-context': '',
    users: null,
  });
  const { apiVersion, kind, name, namespace } = CLUSTER_INFO;
  return { apiVersion, kind, metadata: { name, namespace }, data: { kubeconfig, ...signatures(kubeconfig, tokens) } };
}
