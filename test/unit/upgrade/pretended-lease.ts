import { TkadmError } from '../../../lib/base/errors/error.js';
import { NotYet } from '../../../lib/base/time/retry.js';

/** An API server that has only the Lease of rollouts. */
export function pretendedLease() {
  const lease = {
    /** The holder after each write. */
    holders: [] as string[],
    /** Runs before each request. It may write, or throw. */
    beforeRequest: () => {},
    async note({ method = 'GET', path, body }: { method?: string; path: string; body?: unknown }): Promise<never> {
      const { holders } = lease;
      lease.beforeRequest();
      const resourceVersion = holders.length > 0 ? `${holders.length}` : undefined;
      if (method === 'GET' && !(resourceVersion && path.endsWith('/leases/tkadm-rollout')))
        throw new TkadmError({ code: 'not-found', message: 'not found' });
      if (method !== 'GET') {
        const { metadata, spec } = JSON.parse(JSON.stringify(body));
        if (metadata.resourceVersion !== resourceVersion) throw new NotYet('conflict');
        holders.push(spec.holderIdentity);
      }
      return { metadata: { resourceVersion }, spec: { holderIdentity: holders.at(-1) } } as never;
    },
  };
  return lease;
}
