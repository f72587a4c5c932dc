import { dirname } from 'node:path';
import { connectHost, run } from 'tkadm';
import { reset } from 'tkadm/phases';
import { withCloudControllerManager, withExternalCloud } from '../../examples/cloud-controller-manager.js';
import { eventually, hostTest, programTest, runCommand, sshOptions, startSsh, WORKLOAD_IMAGE } from '../hosts/index.js';
import { processCli } from '../support/process-cli.js';

hostTest('the example runs a cloud-controller-manager as a static pod', async (t, lab) => {
  const { cp1 } = await lab.up({ cp1: 11 });
  // The stand-in has no image of its own, so it gets the host's Node.js mounted.
  const node = (await cp1.run(['readlink', '-f', '/opt/bin/node'])).trim();
  await cp1.writeFile(
    '/opt/cloud/start',
    `#!/bin/sh\nexec ${node} /src/dist/test/support/stand-in-cloud.js "$@"\n`,
    0o755,
  );
  const mounts = [...new Set(['/opt/cloud', '/src', '/usr', '/lib', '/lib64', dirname(dirname(node))])].map(
    (path, index) => ({
      name: `host-${index}`,
      hostPath: path,
      mountPath: path,
      readOnly: true,
    }),
  );
  const workflow = withCloudControllerManager({
    provider: 'test',
    image: WORKLOAD_IMAGE,
    program: '/opt/cloud/start',
    mounts,
  });

  await startSsh([cp1]);
  await using host = await connectHost(sshOptions(cp1));
  const options = { host, config: withExternalCloud({}, 'init'), signal: AbortSignal.timeout(120_000) };
  await run(workflow, options);
  t.regex(await cp1.readFile('/var/lib/kubelet/kubeadm-flags.env'), /--cloud-provider=external/);
  const providerId = () => cp1.kubectl('get', 'node/cp1', '-o=jsonpath={.spec.providerID}');
  t.is(await eventually(providerId, { timeout: 20_000 }), 'test://cp1');
  t.notRegex(await cp1.kubectl('get', 'node/cp1', '-o=jsonpath={.spec.taints}'), /uninitialized/);
  t.deepEqual((await run(workflow, options)).changes, []);

  await run(reset, { host });
  t.is(await cp1.sh('find /etc/kubernetes -name "cloud-*"'), '');
});

programTest('without root, a control plane of processes is ready when init returns', async (t) => {
  const { init, kubectl } = await processCli(t);
  const { json } = await init();
  t.is(await kubectl(json.kubeconfig, 'get', '--raw=/readyz'), 'ok');
});

programTest('the demo that needs no root shows pods on a control plane of processes', async (t) => {
  const script = "import('./dist/test/demo/control-plane.js').then((demo) => demo.showControlPlane('of this test'))";
  t.regex(await runCommand([process.execPath, '-e', script]), /web-\S+ +0\/1 +Pending/);
});
