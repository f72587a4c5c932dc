import test from 'ava';
import { kubeletSkewProblem } from '../../../lib/base/versions/skew.js';
import { releaseFor, releaseForKubelet, unverifiedWarning } from '../../../lib/base/versions/table.js';
import { featureGate } from '../../../lib/model/config/derived.js';

const ROWS = [
  ['v1.33.4', '3.5.24-0 v1.12.1 3.10.1', true, 'admin-group'],
  ['1.34.3', '3.6.5-0 v1.12.1 3.10.1', true, 'admin-group'],
  ['v1.34.8', '3.6.5-0 v1.12.1 3.10.1', true, 'role-binding'],
  ['v1.35.0-rc.1', '3.6.6-0 v1.13.1 3.10.1', false, 'admin-group'],
  ['v1.36.1', '3.6.8-0 v1.14.2 3.10.2', false, 'role-binding'],
  ['v1.37.0', '3.7.0-0 v1.14.6 3.10.2', false, 'role-binding'],
  ['v1.40.0', '3.7.0-0 v1.14.6 3.10.2', false, 'role-binding'],
] as const;

for (const [version, tags, verified, rights] of ROWS) {
  test(`the row of ${version}`, (t) => {
    const { etcdTag, coreDnsTag, pauseTag, kubeletClientRights } = releaseFor(version);
    t.deepEqual([`${etcdTag} ${coreDnsTag} ${pauseTag}`, kubeletClientRights], [tags, rights]);
    t.is(unverifiedWarning(version) === undefined, verified);
    t.true(featureGate({ kubernetesVersion: version }, 'NodeLocalCRISocket'));
  });
}

test('an old control plane is refused by name, but an old kubelet has a row', (t) => {
  t.throws(() => releaseFor('v1.32.9'), { code: 'unsupported-version', message: /v1.32.9/ });
  t.deepEqual(releaseForKubelet('v1.31.0').removedKubeletFlags, []);
  t.deepEqual(releaseForKubelet('v1.35.0').removedKubeletFlags, ['pod-infra-container-image']);
});

test('a kubelet may be three minor versions behind, and none ahead', (t) => {
  const allowed = (kubelet: string) => !kubeletSkewProblem({ kubelet, controlPlane: 'v1.34.3' });
  t.deepEqual(['v1.30.9', 'v1.31.0', 'v1.34.9', 'v1.35.0', 'v2.34.0'].map(allowed), [false, true, true, false, false]);
});
