import { TkadmError } from '../../../lib/base/errors/error.js';
import type { Phase } from '../../../lib/engine/phase.js';
import { type SessionOptions, withSession } from '../../../lib/engine/session.js';
import { completeJoinNode } from '../../../lib/model/config/node-defaults.js';
import { discover } from '../../../lib/node/discovery/discover.js';
import { observeNode } from '../../../lib/node/observe/observe.js';
import { DEFERRED_JOIN, readDeferredJoin } from '../../../lib/node/store/plan.js';
import { markNode } from '../../mark-control-plane.js';
import { join } from '../join/index.js';
import { prepareRegistration } from '../join/prepare.js';
import { run } from '../run/run.js';
import { ETCD_ROLE } from './create.js';

const markEtcdNode: Phase = {
  name: 'mark-etcd-node',
  summary: 'Label and taint this Node as an etcd node',
  run: (context) => markNode(context, ETCD_ROLE),
};

/**
 * Does what init left undone on an etcd node: waits for an API server, joins the cluster and labels the Node.
 * A service runs it after init. `changed` is false if that was done already.
 */
export async function registerEtcdNode(
  options: Omit<SessionOptions, 'kubeconfig'> = {},
): Promise<{ readonly changed: boolean }> {
  // The wait may last for days, and must not keep `reset` off the host as a run would.
  const found = await withSession(options, async (session) => {
    const { host } = session;
    if ((await observeNode(host)).role !== 'etcd') {
      const hint = "Run `tkadm init` with an etcd node's planned file first.";
      throw new TkadmError({ code: 'not-an-etcd-node', message: 'This host is not an etcd node', hint });
    }
    const given = await readDeferredJoin(host);
    if (!given) return undefined;
    const node = completeJoinNode(given.join ?? {}, { hostname: '', criSocket: '' });
    return { given, entry: await discover(session, node.join?.discovery ?? {}, node.timeouts.discovery) };
  });
  if (!found) return { changed: false };

  const finish: Phase = {
    name: 'finish',
    summary: 'Remove the token',
    run: async ({ host }) => void (await host.remove(DEFERRED_JOIN)),
  };
  await run(
    {
      name: 'register',
      // A worker's join, on a host that init has checked.
      phases: [...join.phases.filter(({ name }) => name !== 'preflight'), markEtcdNode, finish],
      prepare: (context) => prepareRegistration(context, found.entry),
      result: () => ({}),
    },
    { ...options, config: found.given },
  );
  return { changed: true };
}
