// Init starts the kubelet and etcd before it has made the other keys, so a kill can leave them running alone.

import { setTimeout } from 'node:timers/promises';
import { hostTest } from '../hosts/index.js';
import { expectWholeCluster, keysOn } from '../support/kills.js';

const MANIFESTS = '/etc/kubernetes/manifests';

/** Kills init once this file exists, and gives the kubelet time to start what it has. */
async function killOnceThere(t, host, path) {
  const isThere = host.sh(`until [ -e ${path} ]; do sleep 0.005; done; pkill -KILL -f 'bin/[t]kadm.js'`);
  const [{ code }] = await Promise.all([host.exec(['tkadm', 'init']), isThere]);
  t.not(code, 0);
  t.is(await host.sh(`ls ${MANIFESTS}/kube-scheduler.yaml 2>/dev/null || true`), '');
  await setTimeout(3_000);
}

for (const path of [
  `${MANIFESTS}/etcd.yaml`,
  '/var/lib/kubelet/config.yaml',
  '/etc/kubernetes/pki/apiserver.crt',
  `${MANIFESTS}/kube-apiserver.yaml`,
]) {
  hostTest(`after a kill at ${path}, init can be repeated, corrected or reset`, async (t, lab) => {
    const { same, corrected, reset } = await lab.up({ same: 11, corrected: 12, reset: 13 });

    await killOnceThere(t, same, path);
    const keys = await keysOn(same);
    await same.tkadm('init');
    t.like(await keysOn(same), keys);
    await expectWholeCluster(t, same);
    await same.destroy();

    await killOnceThere(t, corrected, path);
    await corrected.tkadm('init', '--apiserver-bind-port=7443', '--apiserver-cert-extra-sans=api.example');
    await expectWholeCluster(t, corrected);
    await corrected.destroy();

    await killOnceThere(t, reset, path);
    await reset.tkadm('reset', '--force');
    await reset.tkadm('init');
    await expectWholeCluster(t, reset);
  });
}
