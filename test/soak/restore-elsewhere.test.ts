import { hostTest, joinArguments } from '../hosts/index.js';
import {
  ARCHIVE,
  carryArchive,
  ENCRYPTION_CONFIG,
  ENCRYPTION_FOLDER,
  oldAdmin,
  secretSeenByPod,
  writeEncryptionConfig,
} from '../support/backups.js';
import { etcdctl, slowPhases, VERSION_FLAG } from '../support/control-planes.js';
import { nodeNames, tkadmJson, writeConfig } from '../support/hosts.js';

const CONFIG = {
  ClusterConfiguration: {
    apiServer: {
      extraArgs: [{ name: 'encryption-provider-config', value: ENCRYPTION_CONFIG }],
      extraVolumes: [{ name: 'at-rest', hostPath: ENCRYPTION_FOLDER, mountPath: ENCRYPTION_FOLDER }],
    },
  },
};

hostTest(
  'a destroyed control plane is restored on another host, and the old admin.conf and worker work',
  async (t, lab) => {
    const { cp1, w1 } = await lab.up({ cp1: 11, w1: 21 });
    await writeEncryptionConfig(cp1);
    const init = ['init', VERSION_FLAG, '--config', await writeConfig(cp1, CONFIG)];
    await w1.tkadm(...joinArguments(await cp1.tkadm(...init)));
    const kubectl = await oldAdmin(cp1, w1);
    await kubectl('create', 'secret', 'generic', 'kept', '--from-literal=word=swordfish');
    t.regex(await etcdctl(cp1, 'get', '/registry/secrets/default/kept'), /k8s:enc:secretbox/);
    await cp1.tkadm('backup', '--file', ARCHIVE);
    t.is(await cp1.run(['stat', '-c%a', ARCHIVE]), '600\n');
    const seen = await kubectl('create', 'configmap', 'too-late', '-o=jsonpath={.metadata.resourceVersion}');
    const bring = await carryArchive(cp1);
    await cp1.destroy();

    const { spare } = await lab.up({ spare: 11 });
    await bring(spare);
    const { json } = await tkadmJson(spare, 'restore', '--file', ARCHIVE, '--yes');
    t.like(json, { error: undefined, nodeName: 'cp1', lostControlPlanes: [] });
    // A new host has only what its standalone kubelet has made for itself.
    t.is(
      await spare.sh(`find ${json.setAside.join(' ')} -type f -printf '%f\\n' | sort`),
      'kubelet.crt\nkubelet.key\n',
    );
    t.log(slowPhases(json));

    t.deepEqual(await nodeNames(w1), ['cp1', 'w1']);
    t.is(await kubectl('get', 'configmap', 'too-late', '--ignore-not-found'), '');
    await t.throwsAsync(etcdctl(spare, 'get', 'any', `--rev=${seen}`), { message: /has been compacted/ });
    t.is(await secretSeenByPod(w1), 'swordfish');
    // The record is the old node's again, so the command that made it finds nothing to do.
    await writeConfig(spare, CONFIG);
    t.like((await tkadmJson(spare, ...init)).json, { error: undefined, changes: [] });
  },
);
