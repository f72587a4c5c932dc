import test from 'ava';
import { sharedDocuments } from '../../../phases/workflows/cluster/apply/host-settings.js';

test("a switch that the file turns off reaches each host, and the file's patches do not", (t) => {
  const tkadm = { nodePasswords: false, patches: [{ target: 'etcd' }] };
  t.deepEqual(sharedDocuments({ tkadm }, undefined).tkadm, { nodePasswords: false, patches: undefined });
  t.is(sharedDocuments({}, undefined).tkadm, undefined);
});
