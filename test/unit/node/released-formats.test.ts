// What tkadm 0.1.0 stored must still open whole.

import { cp, readdir, readFile } from 'node:fs/promises';
import { resolve } from 'node:path';
import test, { type ExecutionContext } from 'ava';
import { systemClock } from '../../../lib/base/time/clock.js';
import { withSession } from '../../../lib/engine/session.js';
import { mergeConfig, parseConfig, run } from '../../../lib/index.js';
import { ensurePassword, verifierOf } from '../../../lib/node/passwords/password.js';
import { readJournal } from '../../../lib/node/store/journal.js';
import { PATCHES_FILE, recallPatches } from '../../../lib/node/store/patches.js';
import { readDeferredJoin, readPlanRecord } from '../../../lib/node/store/plan.js';
import { parseState, readState, STATE_FILE } from '../../../lib/node/store/state.js';
import { openBackup, savedFile } from '../../../lib/operations/backup/verify.js';
import { readPlane, readProcess, recordedNames } from '../../../lib/ports/processes/record.js';
import { init, reset } from '../../../phases/index.js';
import { imaginaryNode } from '../../support/imaginary-node.js';
import { scratchFolder } from '../../support/scratch.js';

const FIXTURES = resolve('test/fixtures/0.1.0');
const fixture = (path: string) => readFile(`${FIXTURES}/${path}`, 'utf8');
const STATE = 'etc/kubernetes/tkadm/state.json';

async function copyOf(t: ExecutionContext, name: string) {
  const root = await scratchFolder(t);
  await cp(`${FIXTURES}/${name}`, root, { recursive: true });
  return root;
}

async function storedState(name: string) {
  const { formatVersion, ...state } = JSON.parse(await fixture(`${name}/${STATE}`));
  return state;
}

test("a control plane's state, patches, journal and password open whole", async (t) => {
  await withSession({ root: await copyOf(t, 'control-plane') }, async ({ host }) => {
    const state = await readState(host);
    t.like(state, { workflow: 'init', status: 'finished', settings: { 'kubelet.maxPods': '42' } });
    t.deepEqual(state, await storedState('control-plane'));
    const body = { metadata: { labels: { team: 'storage' } } };
    t.deepEqual(await recallPatches(host), [
      { target: 'etcd', type: 'merge', body, location: '/patches/etcd+merge.yaml:1:1' },
    ]);
    const file = { path: '/etc/kubernetes/manifests/kube-scheduler.yaml', before: 'old', after: 'new', mode: 0o600 };
    t.deepEqual(await readJournal(host), {
      steps: [{ name: 'kube-scheduler', files: [file], oldContainers: ['c1'], oldPod: 'u1' }],
      failure: 'it did not start',
    });
    t.is(
      verifierOf(await ensurePassword(host)),
      'MFkwEwYHKoZIzj0CAQYIKoZIzj0DAQcDQgAEkiZzjKmvrObYJ/95Z/oDoVfMmmFlLrXFqhwLzE+vpnZ6Ii4/5a4eng0VR+hsQ8OzmJhUjzbVZ2DwP8/xV2RATQ==',
    );
  });
});

test("an etcd node's unfinished state, plan and deferred join open whole", async (t) => {
  await withSession({ root: await copyOf(t, 'etcd-node') }, async ({ host }) => {
    t.deepEqual(await readState(host), { ...(await storedState('etcd-node')), status: 'unfinished' });
    const nodes = [
      { name: 'e1', address: '192.0.2.31', role: 'etcd' },
      { name: 'cp1', address: '192.0.2.11', role: 'control-plane' },
    ];
    t.like(await readPlanRecord(host), {
      plan: { thisNode: 'e1', nodes },
      cluster: { controlPlaneEndpoint: '192.0.2.10:6443', kubernetesVersion: 'v1.34.3' },
    });
    t.like((await readDeferredJoin(host))?.join?.discovery?.bootstrapToken, {
      apiServerEndpoint: '192.0.2.10:6443',
      token: 'wlfnav.omlo79qiv4rpa0qr',
    });
  });
});

test("a backup opens with its node's state, patches and CA", async (t) => {
  const backup = await withSession({}, ({ host }) => openBackup(host, { file: `${FIXTURES}/cp1.backup` }));
  t.like(backup, { archive: { node: { name: 'cp1' } }, cluster: { controlPlaneEndpoint: 'api.example.test:6443' } });
  t.deepEqual(parseState(`${savedFile(backup, STATE_FILE)}`), await storedState('control-plane'));
  for (const path of [PATCHES_FILE, '/etc/kubernetes/pki/ca.crt'])
    t.is(`${savedFile(backup, path)}`, await fixture(`control-plane${path}`));
});

test('a planned file sets up its node, with the key and the token that were sealed in it', async (t) => {
  const facts = { interfaces: { eth0: ['192.0.2.31/24'] } };
  const { host } = await imaginaryNode(t, { cri: { ListContainers: () => ({}) }, facts });
  const certificateKey = await fixture('certificate-key');
  const given = { init: { certificateKey, timeouts: { discovery: '10s', kubeletHealthCheck: '1ms' } } };
  // A planned file founds a cluster only for a day.
  const age = Date.now() - Date.parse('2026-12-30T06:00:00Z');
  const clock = { ...systemClock, now: () => new Date(Date.now() - age) };
  const config = mergeConfig(parseConfig(await fixture('e1.yaml')), given);
  await run(init, { host, clock, config, skip: ['wait-control-plane'] });
  for (const name of ['pki/etcd/ca.key', 'tkadm/plan.yaml', 'tkadm/deferred-join.yaml'])
    t.is(`${await host.readFile(`/etc/kubernetes/${name}`)}`, await fixture(`etcd-node/etc/kubernetes/${name}`));
});

test('a state directory opens with its ports and processes, and reset empties it', async (t) => {
  const root = await copyOf(t, 'state-directory');
  await withSession({ root }, async ({ host }) => {
    t.like(await readPlane(host), {
      ports: { 'kube-apiserver': 28481, etcd: 20285 },
      folders: ['/etc/kubernetes/pki', '/var/lib/etcd'],
    });
    t.deepEqual(await recordedNames(host), ['etcd', 'kube-apiserver', 'kube-controller-manager', 'kube-scheduler']);
    t.deepEqual(await readProcess(host, 'etcd'), {
      digest: '07938dd1aa22b0f554a42bb6dec32ddfa44f2085b1bb6f9fc792b441856cac1e',
      health: { url: 'http://127.0.0.1:23164/health', needsCredentials: false },
    });
    t.deepEqual(await readState(host), await storedState('state-directory'));
  });
  await run(reset, { executor: { kind: 'process', stateDirectory: root } });
  t.deepEqual(await readdir(root), []);
});
