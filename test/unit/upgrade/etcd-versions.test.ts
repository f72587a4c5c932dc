import test from 'ava';
import { withSession } from '../../../lib/engine/session.js';
import type { Config, TkadmError } from '../../../lib/index.js';
import { etcdComponent } from '../../../lib/model/components/etcd.js';
import { checkingMembers } from '../../../lib/node/changes/etcd-minor.js';
import { type EtcdChoice, manifestSteps } from '../../../lib/node/changes/manifests.js';
import { programTest } from '../../hosts/index.js';
import { freeUrl, type LoopbackEtcd, loopbackEtcd } from '../etcd/support.js';
import { configOf, contextOf, controlPlaneFiles } from './support.js';

const DIGEST = `@sha256:${'4a'.repeat(32)}`;
const tagged = (imageTag?: string, kubernetesVersion = 'v1.34.3'): Config => ({
  cluster: { kubernetesVersion, etcd: { local: { imageTag } } },
});

for (const [tag, version, isExperimental] of [
  [`3.7.0-0${DIGEST}`, 'v1.34.3', false],
  ['v3.7.0_vendor.1', 'v1.34.3', false],
  [`3.5.24-0${DIGEST}`, 'v1.36.0', true],
  [`latest${DIGEST}`, 'v1.34.3', true],
  ['latest', 'v1.36.0', false],
] as const) {
  test(`etcd ${tag.slice(0, 20)} in ${version} gets the ${isExperimental ? 'experimental' : 'stable'} flags`, (t) => {
    const names = etcdComponent(configOf(tagged(tag, version))).args.map(({ name }) => name);
    const found = [names.some((name) => name.startsWith('experimental-')), names.includes('feature-gates')];
    t.deepEqual(found, [isExperimental, !isExperimental]);
  });
}

async function going(t, from: string, to: string | undefined, choice: EtcdChoice = 'release') {
  const { options, warnings } = await controlPlaneFiles(t, tagged(from));
  const steps = await withSession(options, (session) =>
    manifestSteps(contextOf(session, configOf(tagged(to))), configOf(tagged(from)).cluster, choice),
  );
  return { images: steps.map(({ image }) => image), warnings };
}

test('an etcd that is to stay keeps its digest, and one that is to move is not called an edit', async (t) => {
  t.deepEqual(await going(t, `3.6.9-0${DIGEST}`, undefined), { images: [], warnings: [] });
  t.deepEqual(await going(t, `3.6.1-0${DIGEST}`, undefined, 'same'), { images: [], warnings: [] });
  t.deepEqual(await going(t, `3.6.1-0${DIGEST}`, undefined), {
    images: ['registry.k8s.io/etcd:3.6.5-0'],
    warnings: [],
  });
});

test('a move to the next minor of etcd warns if it starts below the patch that etcd asks for', async (t) => {
  const warned = async (from: string, to?: string) => (await going(t, from, to)).warnings.join();
  t.regex(await warned('3.5.25-0'), /should be at 3\.5\.26 .* can come back/);
  t.regex(await warned(`3.6.10-0${DIGEST}`, '3.7.0-0'), /should be at 3\.6\.11/);
  t.deepEqual(
    [await warned('3.5.26-0'), await warned('3.6.11-0', '3.7.0-0'), await warned('3.5.21-0', '3.5.24-0')],
    ['', '', ''],
  );
});

function upgrading({ root, host }: LoopbackEtcd, rollOut: () => Promise<unknown>) {
  const steps = [{ name: 'etcd', files: [], isOneWay: true }];
  return withSession({ root, host }, (session) => checkingMembers(contextOf(session), steps, rollOut));
}

programTest('a dead voter that appears during an upgrade of etcd is named, also when the rollout fails', async (t) => {
  const etcd = await loopbackEtcd(t);
  await t.notThrowsAsync(upgrading(etcd, () => etcd.voter('joined-meanwhile')));

  const addDeadVoter = async () => {
    const { member, kill } = await etcd.voter('gone');
    await kill();
    return member.id;
  };
  let id = '';
  const error = await t.throwsAsync<TkadmError>(
    upgrading(etcd, async () => {
      id = await addDeadVoter();
    }),
    { code: 'etcd-member-returned' },
  );
  t.like(error.problems, [
    { message: 'gone is back', hint: `While etcd has quorum, \`tkadm etcd member remove ${id}\` takes it out.` },
  ]);

  // One member and a dead voter have no quorum, so the new etcd never becomes healthy.
  const lone = await loopbackEtcd(t);
  const failing = upgrading(lone, async () => {
    await lone.etcdctl('member', 'add', 'gone', `--peer-urls=${await freeUrl()}`);
    throw new Error('etcd is not healthy');
  });
  const { problems } = await t.throwsAsync<TkadmError>(failing, { code: 'etcd-member-returned' });
  t.like(problems, { length: 2, 1: { message: 'etcd is not healthy' } });
});
