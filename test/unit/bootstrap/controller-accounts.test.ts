import test from 'ava';
import { run } from '../../../lib/index.js';
import { bootstrapToken, certs, kubeconfig } from '../../../phases/index.js';
import { SELF_CONTAINED, scratchFolder } from '../../support/scratch.js';

test("init makes the controllers' service accounts, unless flags decide which are wanted", async (t) => {
  const root = await scratchFolder(t);
  const accountsWith = async (...extraArgs: { name: string; value: string }[]) => {
    const config = { ...SELF_CONTAINED, cluster: { ...SELF_CONTAINED.cluster, controllerManager: { extraArgs } } };
    const { changes } = await run([certs, kubeconfig, bootstrapToken], { root, config, dryRun: true });
    return changes.map(({ target }) => target).filter((target) => target.startsWith('ServiceAccount'));
  };
  t.true((await accountsWith({ name: 'v', value: '2' })).includes('ServiceAccount kube-system/certificate-controller'));
  t.deepEqual(await accountsWith({ name: 'controllers', value: '*,-ttl' }), []);
  t.deepEqual(await accountsWith({ name: 'use-service-account-credentials', value: 'false' }), []);
});
