import test from 'ava';
import { checkTarget } from '../../../phases/upgrade/versions.js';

const at = (...controlPlane: string[]) => ({ controlPlane });
const force = { forceUpgrade: true };

test('the same version, a later patch and the next minor may follow', (t) => {
  for (const target of ['v1.33.4', 'v1.33.10', 'v1.34.0']) t.deepEqual(checkTarget(target, at('v1.33.4'), {}), []);
});

test('not even force downgrades a minor or skips one, on any control plane', (t) => {
  const refusals = [
    ['v1.33.9', at('v1.34.0'), /downgraded/],
    ['v1.33.4', at('v1.33.4', 'v1.34.3'), /downgraded/],
    ['v1.35.0', at('v1.33.4'), /skip a minor/],
    ['v1.35.0', at('v1.34.3', 'v1.33.4'), /skip a minor/],
    ['v2.34.0', at('v1.34.3'), /cannot be upgraded/],
  ] as const;
  for (const [target, present, message] of refusals)
    t.throws(() => checkTarget(target, present, force), { code: 'version-skew', message });
});

test('an older patch, a prerelease and a kubelet that would be too old each need their flag', (t) => {
  const old = { ...at('v1.33.4'), kubelets: [{ name: 'kubelet', nodeName: 'w1', version: 'v1.30.2' }] };
  const risks = [
    ['v1.33.2', at('v1.33.4')],
    ['v1.34.0-rc.1', at('v1.33.4')],
    ['v1.34.3', old],
  ] as const;
  for (const [target, present] of risks) {
    t.throws(() => checkTarget(target, present, {}), { code: 'version-skew' });
    t.is(checkTarget(target, present, force).length, 1);
  }
  t.deepEqual(checkTarget('v1.34.0-rc.1', at('v1.33.4'), { allowRCUpgrades: true }), []);
  t.throws(() => checkTarget('v1.34.0-beta.1', at('v1.33.4'), { allowRCUpgrades: true }));
  t.deepEqual(checkTarget('v1.34.0-beta.1', at('v1.33.4'), { allowExperimentalUpgrades: true }), []);
});
