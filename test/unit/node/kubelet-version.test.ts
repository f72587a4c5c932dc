import test from 'ava';
import { withSession } from '../../../lib/engine/session.js';
import { createHost } from '../../../lib/index.js';
import { installedKubeletVersion } from '../../../lib/node/kubelet/version.js';
import { imaginaryNode } from '../../support/imaginary-node.js';

test('a run asks the kubelet for its version once, and again when it has been replaced', async (t) => {
  let [asked, modifiedAt] = [0, 1];
  const host = createHost({
    ...(await imaginaryNode(t)).host,
    stat: async () => ({ type: 'file', mode: 0o755, size: 1, modifiedAt }),
    exec: async () => ({ code: 0, stdout: `Kubernetes v1.34.${++asked}`, stderr: '' }),
  });
  await withSession({ host }, async (session) => {
    t.is(await installedKubeletVersion(session.host), 'v1.34.1');
    t.is(await installedKubeletVersion(session.host), 'v1.34.1');
    modifiedAt = 2;
    t.is(await installedKubeletVersion(session.host), 'v1.34.2');
  });
  t.is(await withSession({ host }, (session) => installedKubeletVersion(session.host)), 'v1.34.3');
});
