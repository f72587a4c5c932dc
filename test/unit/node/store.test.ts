import { cp, mkdir, readdir, readFile, rm, utimes, writeFile } from 'node:fs/promises';
import { dirname } from 'node:path';
import test, { type ExecutionContext } from 'ava';
import { withSession } from '../../../lib/engine/session.js';
import { readJournal, writeJournal } from '../../../lib/node/store/journal.js';
import { recallPatches, rememberPatches } from '../../../lib/node/store/patches.js';
import { readState, writeState } from '../../../lib/node/store/state.js';
import type { HostPort } from '../../../lib/ports/host/port.js';
import { scratchFolder } from '../../support/scratch.js';
import { authority } from '../discovery/support.js';

const [CA, KUBELET_CONF] = ['/etc/kubernetes/pki/ca.crt', '/etc/kubernetes/kubelet.conf'];
const RECORDS = ['state', 'patches', 'rollout'].map((name) => `/etc/kubernetes/tkadm/${name}.json`);
const [ALL, NONE] = [['state', 'patches', 'journal'], []];

/** A node that was set up an hour ago, with records of this format from a minute later. */
async function nodeWith(t: ExecutionContext, format: 1 | 2) {
  const root = await scratchFolder(t);
  await cp('test/fixtures/0.1.0/control-plane', root, { recursive: true });
  const read = (path: string) => readFile(root + path, 'utf8');
  const put = async (path: string, text: string) => {
    await mkdir(dirname(root + path), { recursive: true });
    await writeFile(root + path, text);
  };
  const remove = (...paths: string[]) => Promise.all(paths.map((path) => rm(root + path, { recursive: true })));
  const use = <T>(work: (host: HostPort) => Promise<T>, dryRun = false) =>
    withSession({ root, dryRun }, ({ host }) => work(host));
  const recalled = async (host: HostPort) => ({
    state: await readState(host),
    patches: (await recallPatches(host))[0],
    journal: await readJournal(host),
  });
  const before = await use(recalled);
  const { state, patches, journal } = before;
  if (!state || !patches || !journal) throw new Error('The fixture does not open');
  if (format === 2) {
    await use(async (host) => {
      await writeState(host, { ...state, status: 'unfinished' });
      await rememberPatches(host, [patches]);
      await writeState(host, state);
      await writeJournal(host, journal);
    });
  }
  const [key, pem, kubeconfig] = ['/var/lib/kubelet/pki/kubelet.key', await read(CA), await read(KUBELET_CONF)];
  await put(key, '');
  const age = (path: string, minutes: number) => utimes(root + path, 0, Date.now() / 1000 - minutes * 60);
  for (const path of [key, CA, KUBELET_CONF]) await age(path, 60);
  for (const path of RECORDS) await age(path, 59);
  return {
    root,
    read,
    remove,
    use,
    state,
    journal,
    /** The names of the records that still count. */
    counting: async () => Object.entries(await use(recalled)).flatMap(([name, value]) => (value ? [name] : [])),
    kubeadmReset: () => remove('/var/lib/kubelet', '/etc/kubernetes/pki', KUBELET_CONF),
    /** Writes what a join or a new CA writes. */
    async trust(ca = pem) {
      await put(CA, ca);
      await put(KUBELET_CONF, kubeconfig.replace(btoa(pem), btoa(ca)));
    },
  };
}

for (const format of [1, 2] as const) {
  test(`records of format ${format} outlive their CA, and the state gives the new CA's pin`, async (t) => {
    const [node, { pem, pin }] = [await nodeWith(t, format), await authority()];
    await node.trust(pem);
    t.deepEqual(await node.counting(), ALL);
    t.deepEqual((await node.use(readState))?.ca?.pins, [pin]);
  });

  test(`records of format ${format} go stale with kubeadm reset, and a later record does not revive them`, async (t) => {
    const node = await nodeWith(t, format);
    await node.kubeadmReset();
    t.deepEqual(await node.counting(), NONE);
    await node.trust((await authority()).pem);
    t.deepEqual(await node.counting(), NONE);
    await node.use((host) => writeJournal(host, node.journal));
    t.deepEqual(await node.counting(), ['journal']);
  });

  test(`records of format ${format} outlive a repair that begins with deleting /var/lib/kubelet`, async (t) => {
    const node = await nodeWith(t, format);
    await node.remove('/var/lib/kubelet');
    t.deepEqual(await node.counting(), ALL);
    await node.trust();
    await node.use((host) => writeState(host, node.state));
    t.deepEqual(await node.counting(), ALL);
  });

  test(`reading, a dry run and a second run change no record of format ${format}`, async (t) => {
    const node = await nodeWith(t, format);
    const files = async () => [
      await readdir(node.root, { recursive: true }),
      await Promise.all(RECORDS.map(node.read)),
    ];
    const before = await files();
    await node.counting();
    await node.use((host) => writeState(host, { ...node.state, phases: [] }), true);
    await node.use((host) => writeState(host, node.state));
    t.deepEqual(await files(), before);
  });
}

test('records stay stale when kubeadm joins the host to the same cluster again', async (t) => {
  const node = await nodeWith(t, 2);
  await node.kubeadmReset();
  await node.trust();
  t.deepEqual(await node.counting(), NONE);
});

test('the mark keeps the records when every other file of the node is new', async (t) => {
  const node = await nodeWith(t, 2);
  await node.remove('/var/lib/kubelet/pki', KUBELET_CONF);
  await node.trust((await authority()).pem);
  t.deepEqual(await node.counting(), ALL);
});

test('the first change to a state of format 1 writes format 2, and marks the node for its other records', async (t) => {
  const node = await nodeWith(t, 1);
  await node.use((host) => writeState(host, { ...node.state, phases: ['addon'] }));
  t.like(JSON.parse(await node.read(`${RECORDS[0]}`)), { formatVersion: 2, settings: node.state.settings });
  await node.remove('/var/lib/kubelet/pki');
  await node.trust((await authority()).pem);
  t.deepEqual(await node.counting(), ALL);
});

test('a record that an editor saved with a byte order mark and CRLF reads the same', async (t) => {
  const node = await nodeWith(t, 2);
  for (const path of RECORDS)
    await writeFile(node.root + path, `\uFEFF${(await node.read(path)).replaceAll('\n', '\r\n')}`);
  t.deepEqual(await node.use(readState), node.state);
  t.deepEqual(await node.counting(), ALL);
});
