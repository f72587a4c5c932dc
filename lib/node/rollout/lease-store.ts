// Where the Lease of rollouts is kept.

import type { V1EndpointSlice, V1Lease } from '@kubernetes/client-node';
import { joinHostPort } from '../../base/addresses/address.js';
import { codeOf, TkadmError } from '../../base/errors/error.js';
import { NotYet, withDeadline } from '../../base/time/retry.js';
import { valueAt } from '../../base/yaml/value.js';
import { localApiUrl } from '../../model/config/derived.js';
import { API_SERVERS, collectionPath, objectPath, SYSTEM_NAMESPACE } from '../../model/objects/refs.js';
import type { ApiRequest } from '../../ports/cluster/client.js';
import { tryParseJson } from '../../ports/host/records.js';
import type { RolloutContext } from './step.js';

/** A Lease that has not been renewed for this long is free. */
export const LEASE_DURATION = 20_000;
const ANSWER_WITHIN = 4_000;
const LEASE = {
  apiVersion: 'coordination.k8s.io/v1',
  kind: 'Lease',
  namespace: SYSTEM_NAMESPACE,
  name: 'tkadm-rollout',
};
const ETCD_KEY = '/tkadm/rollout';

export interface LeaseState {
  /** A node's name. Empty if it is free. */
  readonly holder: string;
  /** Changes with each write. Absent if there has been none. */
  readonly version?: string;
}

/** Single attempts. */
export interface LeaseStore {
  read(signal: AbortSignal): Promise<LeaseState>;
  /** Fails unless the Lease is still at that version. */
  write(state: LeaseState, signal: AbortSignal): Promise<void>;
}

/** An etcd node has only a kubelet's credentials, which may not write the Lease. So those nodes keep theirs in etcd. */
export function leaseStore(context: RolloutContext): LeaseStore {
  return context.config.node.role === 'etcd' ? inEtcd(context) : inCluster(context);
}

function inCluster({ config, cluster, clock }: RolloutContext): LeaseStore {
  // The usual connection may lead to the very API server that restarts, so the others are asked too.
  const servers = new Set([undefined, localApiUrl(config)]);
  let answering: string | undefined;
  let hasListed = false;

  function ask<T>(request: ApiRequest, server: string | undefined): Promise<T> {
    return withDeadline(request.signal, ANSWER_WITHIN, (signal) => cluster.note<T>({ ...request, signal }, server));
  }

  async function find(signal: AbortSignal): Promise<V1Lease | undefined> {
    const failures: unknown[] = [];
    for (const server of new Set([answering, ...servers])) {
      try {
        const lease = await ask<V1Lease>({ path: objectPath(LEASE), signal }, server).catch(unlessAbsent);
        answering = server;
        return lease;
      } catch (error) {
        failures.push(error);
      }
    }
    throw failures[0];
  }

  async function listServers(signal: AbortSignal): Promise<void> {
    const { endpoints, ports } = await ask<V1EndpointSlice>({ path: objectPath(API_SERVERS), signal }, answering);
    for (const address of (endpoints ?? []).flatMap(({ addresses }) => addresses))
      servers.add(`https://${joinHostPort(address, ports?.[0]?.port ?? config.node.localAPIEndpoint.bindPort)}`);
    hasListed = true;
  }

  return {
    async read(signal): Promise<LeaseState> {
      const lease = await find(signal);
      if (!hasListed) await listServers(signal).catch(() => {});
      return { holder: lease?.spec?.holderIdentity ?? '', version: lease?.metadata?.resourceVersion };
    },
    async write({ holder, version }, signal): Promise<void> {
      const { name, namespace, ...type } = LEASE;
      // The API takes this time only with microseconds.
      const renewTime = clock.now().toISOString().replace('Z', '000Z');
      const spec = { holderIdentity: holder, leaseDurationSeconds: LEASE_DURATION / 1000, renewTime };
      const body = { ...type, metadata: { name, namespace, resourceVersion: version }, spec };
      const path = version ? objectPath(LEASE) : collectionPath(LEASE);
      await ask({ method: version ? 'PUT' : 'POST', path, body, signal }, answering);
    },
  };
}

function unlessAbsent(error: unknown): undefined {
  if (error instanceof TkadmError && codeOf(error) === 'not-found') return undefined;
  throw error;
}

function inEtcd({ etcd }: RolloutContext): LeaseStore {
  return {
    async read(signal): Promise<LeaseState> {
      const note = await withDeadline(signal, 2 * ANSWER_WITHIN, (soon) => etcd.notes.read(ETCD_KEY, soon));
      return { holder: `${valueAt(tryParseJson(note?.text ?? ''), ['holder']) ?? ''}`, version: note?.revision };
    },
    async write({ holder, version = '0' }, signal): Promise<void> {
      const note = { text: JSON.stringify({ formatVersion: 1, holder }), revision: version };
      if (!(await withDeadline(signal, 2 * ANSWER_WITHIN, (soon) => etcd.notes.swap(ETCD_KEY, note, soon))))
        throw new NotYet('another node has just changed the Lease');
    },
  };
}
