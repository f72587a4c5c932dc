import { eventually, joinArguments, sharedLab, startRegistry } from '../hosts/index.js';
import { VERSION_FLAG } from '../support/control-planes.js';
import { nodeNames, tkadmJson, writeConfig } from '../support/hosts.js';
import { KUBELET_DROP_INS, startWitness, statusProblems } from '../support/repairs.js';

const CONFIG = '/var/lib/kubelet/config.yaml';
const FLAGS = '/var/lib/kubelet/kubeadm-flags.env';
const kubeletCommand = (host) => host.run(['ps', '-C', 'kubelet', '-o', 'args=']);

const stock = sharedLab(async (lab) => {
  const { cp1, w1 } = await lab.up({ cp1: 11, w1: 21 }, { images: false });
  const registry = await startRegistry(w1);
  await registry.serve(cp1, w1);
  await registry.failNext(4);
  for (const host of [cp1, w1])
    await eventually(() => host.run(['ss', '-Hltn', 'sport = :10250']), { what: 'the standalone kubelet' });
  // A standalone kubelet has left a checkpoint with another policy than this.
  const KubeletConfiguration = { cpuManagerPolicy: 'static', reservedSystemCPUs: '0' };
  const config = await writeConfig(cp1, { KubeletConfiguration });
  const printed = await cp1.tkadm('init', VERSION_FLAG, '--skip-phases', 'addon/kube-proxy', '--config', config);
  const join = joinArguments(printed);
  const own = { nodeRegistration: { kubeletExtraArgs: [{ name: 'node-labels', value: 'disk=ssd' }] } };
  await w1.tkadm(...join, '--config', await writeConfig(w1, { JoinConfiguration: own }));
  return { cp1, w1, join, registry, witness: await startWitness(cp1, w1) };
});

stock(
  'init and join work with a bare unit, no images and a registry that fails at first',
  async (t, { cp1, registry }) => {
    const statuses = (await registry.requests()).map(({ status }) => status);
    t.deepEqual(statuses.slice(0, 5), [503, 503, 503, 503, 200]);
    t.deepEqual(await nodeNames(cp1), ['cp1', 'w1']);
    t.is(await cp1.run(['ls', KUBELET_DROP_INS]), '10-tkadm.conf\n');
  },
);

stock('status notices a drop-in that is gone, and apply adds one with no pod restarted', async (t, { w1, witness }) => {
  const before = await witness();
  await w1.sh(`rm ${KUBELET_DROP_INS}/*`);
  const [problem] = await statusProblems(w1, 'kubelet');
  t.regex(`${problem?.message} ${problem?.hint}`, /no longer passes it this node's config.*`tkadm apply`/);
  await w1.tkadm('apply', '--yes');
  t.deepEqual(await statusProblems(w1, 'kubelet'), []);
  t.regex(await kubeletCommand(w1), /--config=\/var\/lib\/kubelet\/config.yaml .*--node-labels=disk=ssd/);
  t.is(await witness(), before);
});

stock(
  'a second join writes the files that are lost, and keeps those that were edited',
  async (t, { w1, join, witness }) => {
    const [before, flags] = [await witness(), await w1.readFile(FLAGS)];
    await w1.sh(`echo 'maxPods: 42' >>${CONFIG}; rm ${FLAGS} /etc/kubernetes/pki/ca.crt`);
    await w1.tkadm(...join);
    t.is(await w1.readFile(FLAGS), flags);
    t.regex(await w1.readFile(CONFIG), /maxPods: 42/);

    await w1.sh(`: >${CONFIG}; rm /etc/kubernetes/kubelet.conf`);
    t.regex(`${(await statusProblems(w1, 'setup'))[0]?.hint}`, /token create --print-join-command/);
    await w1.tkadm(...join);
    t.regex(await w1.readFile(CONFIG), /cpuManagerPolicy: static/);
    t.like(await tkadmJson(w1, ...join), { code: 0, json: { changes: [] } });
    t.false(await w1.exists('/etc/kubernetes/bootstrap-kubelet.conf'));
    t.is(await witness(), before);
  },
);

stock('a second join registers a deleted Node again, with its labels', async (t, { cp1, w1, join }) => {
  await cp1.kubectl('delete', 'node', 'w1');
  await w1.tkadm(...join);
  t.is(await cp1.kubectl('get', 'node', 'w1', '-o=jsonpath={.metadata.labels.disk}'), 'ssd');
});
