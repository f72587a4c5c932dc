// Some calls belong in one module. These tests read the source to keep them there.

import { readdir, readFile } from 'node:fs/promises';
import test from 'ava';

const sources = new Map<string, string>();
for (const folder of ['lib', 'phases', 'componentconfigs', 'cli']) {
  for (const name of await readdir(folder, { recursive: true }))
    if (name.endsWith('.ts')) sources.set(`${folder}/${name}`, await readFile(`${folder}/${name}`, 'utf8'));
}

function filesWith(pattern: RegExp, except = 'nowhere') {
  return [...sources].flatMap(([path, text]) => (pattern.test(text) && !path.startsWith(except) ? [path] : [])).sort();
}

test('only the rollout starts or stops the kubelet', (t) => {
  // prepare restarts containerd, and tkadm has services of its own.
  t.deepEqual(filesWith(/\bservices\s*\.(restart|stop)\((?!'containerd'|REGISTER_SERVICE|RENEWAL_SERVICE)/), [
    'lib/node/rollout/kubelet-service.ts',
  ]);
  t.deepEqual(filesWith(/'(start|restart|stop|kill|--now)',\s*'kubelet/), []);
});

test('only the rollout ends pods and containers', (t) => {
  t.deepEqual(filesWith(/\b(stop|remove)(Sandbox|Container)\b/, 'lib/ports/cri/'), ['lib/node/rollout/end-pods.ts']);
});

test('only the etcd port talks to etcd', (t) => {
  t.deepEqual(filesWith(/etcd\/(rpc|messages)\.js|\b(createEtcdClient|readHealth)\b/, 'lib/ports/etcd/'), []);
});
