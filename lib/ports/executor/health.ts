import { messageOf, TkadmError } from '../../base/errors/error.js';
import { growingDeadline } from '../../base/time/retry.js';
import type { HttpResponse } from '../net/http.js';
export const FIRST_PROBE_TIMEOUT = 3_000;

/** True for a 200, and otherwise why not. */
export type Health = true | string;

/** Makes health requests. Each has a deadline, which grows while the server is too slow for it. */
export function healthProbe(
  request: (signal: AbortSignal) => Promise<HttpResponse>,
  within: number = FIRST_PROBE_TIMEOUT,
): (signal: AbortSignal) => Promise<Health> {
  const inTime = growingDeadline(within);
  return async (signal) => {
    try {
      const { status, body } = await inTime(signal, request);
      const failing = [...body.toString().matchAll(/^\[-\](\S+)/gm)].map(([, check]) => check);
      return status === 200 || (failing.length > 0 ? `its check ${failing[0]} fails` : `it answers ${status}`);
    } catch (error) {
      // Bad credentials, or a server of another cluster on the port, will not mend.
      if (error instanceof TkadmError) throw error;
      return /ECONNREFUSED/.test(messageOf(error)) ? 'it does not listen yet' : messageOf(error);
    }
  };
}
