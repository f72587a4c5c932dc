import { writeFile } from 'node:fs/promises';
import { withSession } from '../../../lib/engine/session.js';
import { checkEtcd, defragmentEtcd } from '../../../lib/index.js';
import { issueCertificate, type Signer } from '../../../lib/model/pki/issue.js';
import { encodeKey, generateKey } from '../../../lib/model/pki/keys.js';
import { readAuthority } from '../../../lib/ports/files/pki.js';
import { programPath, programTest, runCommand } from '../../hosts/index.js';
import { loopbackEtcd } from './support.js';

/** As a company's CA would issue it. etcd's JSON gateway cannot work with it, since it dials etcd as a client. */
async function withoutClientAuth(root: string): Promise<string[]> {
  const authority = await withSession({ root }, ({ host }) => readAuthority(host, '/etc/kubernetes/pki/etcd/ca'));
  const key = await generateKey('ECDSA-P256');
  const identity = { commonName: 'etcd', addresses: ['127.0.0.1'], usages: ['server'] } as const;
  const terms = { key, now: new Date(), lifetime: 3_600_000 };
  await writeFile(`${root}/serving.crt`, issueCertificate(identity, authority?.signer as Signer, terms).toString());
  await writeFile(`${root}/serving.key`, encodeKey(key));
  return [`cert-file=${root}/serving.crt`, `key-file=${root}/serving.key`];
}

for (const [title, flags] of [
  ['whose server certificate lacks clientAuth', withoutClientAuth],
  ['without its JSON gateway', ['enable-grpc-gateway=false']],
] as const) {
  programTest(`an etcd ${title} is checked, defragmented and saved`, async (t) => {
    const { root, use, etcdctl } = await loopbackEtcd(t, flags);
    await etcdctl('put', 'key', 'value');
    t.like(await checkEtcd({ root }), { hasQuorum: true, leader: 'a', members: [{ isHealthy: true, revision: '2' }] });
    t.like(await defragmentEtcd({ root }), [{ member: 'a' }]);
    await use((etcd) => writeFile(`${root}/snapshot`, etcd.snapshot()));
    const status = [await programPath('etcdutl'), 'snapshot', 'status', `${root}/snapshot`, '-w', 'json'];
    t.regex(await runCommand(status), /"revision":2,/);
  });
}
