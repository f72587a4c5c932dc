import test from 'ava';
import { missingDropIn } from '../../../lib/node/kubelet/service.js';
import { createFileReader } from '../../../lib/ports/host/files.js';
import { createServices } from '../../../lib/ports/host/services.js';
import { readServiceCommand } from '../../../lib/ports/host/unit-files.js';
import { imaginaryNode } from '../../support/imaginary-node.js';

const UNIT = '/usr/lib/systemd/system/kubelet.service';
const PACKAGED = '/usr/lib/systemd/system/kubelet.service.d';
const OWN = '/etc/systemd/system/kubelet.service.d';
const BARE = '[Unit]\nDescription=kubelet\n\n[Service]\nExecStart=/usr/bin/kubelet\nRestart=always\n';
const NODE_FLAGS = [
  '--bootstrap-kubeconfig=/etc/kubernetes/bootstrap-kubelet.conf',
  '--kubeconfig=/etc/kubernetes/kubelet.conf',
  '--config=/var/lib/kubelet/config.yaml',
];
const KUBEADM_DROP_IN = `[Service]\nEnvironment="ARGS=${NODE_FLAGS.join(' ')}"\nExecStart=\nExecStart=/usr/bin/kubelet $ARGS\n`;

const filesOf = async (t, files) => createFileReader((await imaginaryNode(t, { files })).host);

/** The drop-in that is missing, and the command that systemd runs once it is there. */
async function afterRepair(t, files) {
  const dropIn = await missingDropIn(await filesOf(t, files));
  if (!dropIn) return undefined;
  const repaired = await filesOf(t, { ...files, [dropIn.path]: dropIn.content });
  t.is(await missingDropIn(repaired), undefined);
  return { path: dropIn.path, words: (await readServiceCommand(repaired, 'kubelet'))?.words };
}

test("the package's bare unit gets a drop-in that passes the config, the node's flags and the operator's", async (t) => {
  const files = {
    [UNIT]: BARE,
    '/var/lib/kubelet/kubeadm-flags.env': 'KUBELET_KUBEADM_ARGS="--node-ip=192.0.2.1"\n',
    '/etc/default/kubelet': 'KUBELET_EXTRA_ARGS=--v=2\n',
  };
  t.deepEqual(await afterRepair(t, files), {
    path: `${OWN}/10-tkadm.conf`,
    words: ['/usr/bin/kubelet', ...NODE_FLAGS, '--node-ip=192.0.2.1', '--v=2'],
  });
});

for (const [title, files] of Object.entries({
  "kubeadm's drop-in": { [UNIT]: BARE, [`${PACKAGED}/10-kubeadm.conf`]: KUBEADM_DROP_IN },
  'a drop-in saved on Windows': {
    [UNIT]: BARE,
    [`${OWN}/a.conf`]: `\uFEFF${KUBEADM_DROP_IN.replaceAll('\n', '\r\n')}`,
  },
  'flags from an environment file, and a config of its own': {
    [UNIT]: '[Service]\nEnvironmentFile=-/etc/kubelet.env\nExecStart=/opt/kubelet \\\n# Its flags\n  $KUBELET_ARGS\n',
    '/etc/kubelet.env': 'KUBELET_ARGS="--config /etc/own.yaml \\\n--kubeconfig=/etc/kubernetes/kubelet.conf"\n',
  },
  'a wrapper script': { [UNIT]: '[Service]\nExecStart=/usr/local/bin/start-kubelet.sh\n' },
  'a masked unit': { [UNIT]: BARE, '/etc/systemd/system/kubelet.service': '' },
  'no unit': {},
})) {
  test(`a service with ${title} is left alone`, async (t) => {
    t.is(await afterRepair(t, files), undefined);
  });
}

test('a drop-in that is commented out, shadowed or not named .conf does not count', async (t) => {
  const withKubeadm = { [UNIT]: BARE, [`${PACKAGED}/10-kubeadm.conf`]: KUBEADM_DROP_IN };
  t.truthy(await afterRepair(t, { ...withKubeadm, [`${OWN}/10-kubeadm.conf`]: '' }));
  t.truthy(await afterRepair(t, { [UNIT]: BARE, [`${OWN}/10-kubeadm.conf`]: KUBEADM_DROP_IN.replace(/^E/gm, '#E') }));
  t.truthy(await afterRepair(t, { [UNIT]: BARE, [`${OWN}/10-kubeadm.conf.dpkg-old`]: KUBEADM_DROP_IN }));
});

test("the operator's own program and flags stay, also from a drop-in that sorts later", async (t) => {
  const files = {
    [UNIT]: BARE,
    [`${OWN}/override.conf`]: '[Service]\nExecStart=\nExecStart=/opt/bin/kubelet --v=4 $KUBELET_EXTRA_ARGS\n',
    '/etc/default/kubelet': 'KUBELET_EXTRA_ARGS=--node-labels=a=b\n',
  };
  t.deepEqual(await afterRepair(t, files), {
    path: `${OWN}/override_tkadm.conf`,
    words: ['/opt/bin/kubelet', '--v=4', '--node-labels=a=b', ...NODE_FLAGS],
  });
});

test('a crash that OpenRC reports on stderr is a failure, and such a service is still stopped', async (t) => {
  const performed: string[] = [];
  const services = createServices({
    query: async ({ command }) =>
      command === 'rc-service'
        ? { code: 32, stdout: '', stderr: ' * status: crashed\n' }
        : { code: 127, stdout: '', stderr: '' },
    perform: async ({ args = [] }) => void performed.push(args.join(' ')),
    warn: () => t.fail(),
  });
  t.like(await services.status('kubelet'), { exists: true, active: false, failed: true });
  await services.stop('kubelet');
  t.deepEqual(performed, ['kubelet stop']);
});
