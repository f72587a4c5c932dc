import { run } from 'tkadm';
import { init, reset } from 'tkadm/phases';
import { unseal } from '../../lib/model/catalogs/shared.js';
import { programTest, runCommand } from '../hosts/index.js';
import { linkPrograms } from '../support/programs.js';
import { scratchFolder } from '../support/scratch.js';

const KEYS = ['11'.repeat(32), '22'.repeat(32)];

programTest('a second init uploads the certificates again only for a key that would not work', async (t) => {
  const stateDirectory = await scratchFolder(t);
  const binDirectory = await linkPrograms(stateDirectory);
  const executor = { kind: 'process', stateDirectory, binDirectory } as const;
  t.teardown(() => run(reset, { executor }).then(() => {}));
  const initWith = (certificateKey?: string) =>
    run(init, { executor, uploadCerts: true, config: { init: { certificateKey } } });
  const { kubeconfig } = await initWith(KEYS[0]);
  const secret = (verb: string, ...args: string[]) =>
    runCommand([
      `${binDirectory}/kubectl`,
      `--kubeconfig=${kubeconfig}`,
      `--cache-dir=${stateDirectory}/cache`,
      verb,
      'secret/kubeadm-certs',
      '-n=kube-system',
      ...args,
    ]);
  const opening = async () => {
    const sealed = Buffer.from(JSON.parse(await secret('get', '-o=json')).data['ca.crt'], 'base64');
    return KEYS.map((key) => unseal(sealed, key) !== undefined);
  };

  for (const key of [KEYS[0], undefined]) t.deepEqual((await initWith(key)).changes, []);
  t.deepEqual(await opening(), [true, false]);
  await initWith(KEYS[1]);
  t.deepEqual(await opening(), [false, true]);
  await secret('delete');
  t.deepEqual((await initWith()).changes, []);
  await initWith(KEYS[1]);
  t.deepEqual(await opening(), [false, true]);
});
