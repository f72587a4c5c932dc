import { eventually, hostTest } from '../hosts/index.js';
import { memberNames, writeAndRead } from '../support/control-planes.js';
import { generatePlan, nodesWithRole } from '../support/plans.js';
import { statusProblems } from '../support/repairs.js';
import { processIds, restartedSince } from '../support/rollouts.js';

hostTest(
  'an etcd node takes its own settings by upgrade node or apply, and new certificates by upgrade node or certs renew',
  async (t, lab) => {
    const { e1, cp1 } = await lab.up({ e1: 31, cp1: 11 });
    const plan = await generatePlan(t, cp1.ipv4, { etcd: { e1: e1.ipv4 }, 'control-plane': { cp1: cp1.ipv4 } });
    await plan.start(t, cp1, e1);
    await eventually(() => nodesWithRole(cp1, 'etcd'), { what: 'e1 to label itself', timeout: 20_000 });
    await eventually(
      async () => !(await e1.exec(['systemctl', 'is-active', 'tkadm-register'])).stdout.startsWith('activ'),
      {
        what: 'its service to end',
      },
    );

    const record = '/etc/kubernetes/tkadm/plan.yaml';
    const flag = '$&\n$1extraArgs: [{name: quota-backend-bytes, value: "4294967296"}]';
    await e1.writeFile(record, (await e1.readFile(record)).replace(/( +)dataDir: .*/, flag));
    const certificate = () => e1.readFile('/etc/kubernetes/pki/etcd/server.crt');
    const before = await certificate();
    t.log(await e1.run(['tkadm', 'upgrade', 'node'], { timeout: 150_000 }));
    t.regex(await e1.sh('cat /proc/[0-9]*/cmdline 2>/dev/null || true'), /--quota-backend-bytes=4294967296/);
    t.not(await certificate(), before);
    t.is(await e1.sh('ls /etc/kubernetes/manifests'), 'etcd.yaml\n');
    t.deepEqual(await memberNames(e1), ['e1']);
    t.is(await eventually(() => writeAndRead(cp1, 'upgraded'), { what: 'a write', timeout: 30_000 }), 'upgraded');

    const running = await processIds(e1);
    const upgraded = await certificate();
    await e1.tkadm('certs', 'renew', 'all', '--restart');
    t.not(await certificate(), upgraded);
    t.deepEqual(await restartedSince(e1, running), ['etcd']);
    t.is(await eventually(() => writeAndRead(cp1, 'renewed'), { what: 'a write', timeout: 30_000 }), 'renewed');

    await e1.writeFile(record, (await e1.readFile(record)).replace('4294967296', '5368709120'));
    const [drift] = await statusProblems(e1, 'files');
    t.regex(`${drift?.message} ${drift?.hint}`, /etcd\.yaml differs .* --quota-backend-bytes.*`tkadm apply`/);
    await e1.run(['tkadm', 'apply', '--yes'], { timeout: 150_000 });
    t.regex(await e1.sh('cat /proc/[0-9]*/cmdline 2>/dev/null || true'), /--quota-backend-bytes=5368709120/);
    await eventually(() => writeAndRead(cp1, 'applied'), { what: 'a write', timeout: 30_000 });
    t.deepEqual(await statusProblems(e1, 'files'), []);
  },
);
