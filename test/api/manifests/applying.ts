import { readFile, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { run } from 'tkadm';
import { init, manifests } from 'tkadm/phases';
import { eventually, programTest } from '../../hosts/index.js';
import { core, definition, deployment, hurriedClock, object } from '../../support/manifests.js';
import { folder, shared } from '../../support/shared-plane.js';
import { apply, fileOf, get, kubectl, map, RBAC } from './support.js';

programTest('a custom resource before its CRD, an irregular plural and a List apply in one run', async (t) => {
  const set = [
    object('shop.test/v1', 'Redis', 'shop/cache', { spec: { size: 1 } }),
    {
      apiVersion: 'v1',
      kind: 'List',
      items: [
        map('shop/a'),
        map('plain'),
        core('Pod', 'shop/p', { spec: { containers: [{ name: 'c', image: 'c' }] } }),
      ],
    },
    definition('shop.test', 'Redis', 'redis'),
    core('Namespace', 'ignored/shop'),
  ];
  const expected = [
    'create ConfigMap default/plain',
    'create ConfigMap shop/a',
    'create CustomResourceDefinition redis.shop.test',
    'create Namespace shop',
    'create Pod shop/p',
    'create Redis shop/cache',
  ];
  t.like(await apply('shop', set, { dryRun: true }), { changes: expected, warnings: [] });
  t.is(await kubectl('get namespace shop --ignore-not-found'), '');
  // The files are this machine's, and not under the root.
  t.deepEqual((await apply('shop', set, { root: folder })).changes, expected);
  t.deepEqual((await get('redis cache -n shop')).spec, { size: 1 });
  t.deepEqual((await apply('shop', set, { prune: true })).all, []);
  t.deepEqual((await apply('shop', set, { dryRun: true })).all, []);
});

programTest('a dry run of a cluster that does not exist yet shows the objects', async (t) => {
  const files = await fileOf([object('new.test/v1', 'Redis', 'r'), definition('new.test', 'Redis', 'redis')]);
  const workflow = { ...init, phases: [...init.phases, manifests({ name: 'new', files, prune: true })] };
  await shared();
  const executor = { kind: 'process', stateDirectory: join(folder, 'new'), binDirectory: join(folder, 'bin') } as const;
  const { changes } = await run(workflow, { executor, dryRun: true });
  t.deepEqual(
    changes
      .filter(({ phase }) => phase === 'new')
      .slice(1)
      .map(({ target }) => target),
    ['CustomResourceDefinition redis.new.test', 'Redis default/r'],
  );
});

programTest('a second run leaves defaults, and what controllers fill in, as they are', async (t) => {
  const claim = {
    metadata: { name: 'data' },
    spec: { accessModes: ['ReadWriteOnce'], resources: { requests: { storage: '1024Mi' } } },
  };
  const rule = { apiGroups: [''], resources: ['pods'], verbs: ['get'] };
  const webhook = {
    name: 'a.quiet.test',
    admissionReviewVersions: ['v1'],
    sideEffects: 'None',
    clientConfig: { url: 'https://127.0.0.1:1', caBundle: 'Cg==' },
  };
  const set = [
    deployment(
      'quiet',
      { resources: { limits: { cpu: 0.5 } }, env: [{ name: 'A', value: '' }], ports: [{ containerPort: 80 }] },
      { replicas: 1 },
    ),
    {
      ...deployment('quiet', { env: null, resources: null, args: [] }, { volumeClaimTemplates: [claim] }),
      kind: 'StatefulSet',
    },
    core('Service', 'quiet', {
      metadata: { creationTimestamp: null, annotations: null },
      spec: { clusterIP: '', ports: [{ port: 80 }] },
    }),
    core('Secret', 'quiet', { stringData: { password: 'hunter22' }, data: { filled: '' } }),
    map('quiet', { odd: '\u007f\u0085\u2028😀', blank: null }),
    object(RBAC, 'ClusterRole', 'quiet', {
      aggregationRule: { clusterRoleSelectors: [{ matchLabels: { quiet: 'y' } }] },
      rules: [],
    }),
    object(RBAC, 'ClusterRole', 'quiet-part', { metadata: { labels: { quiet: 'y' } }, rules: [rule] }),
    object('admissionregistration.k8s.io/v1', 'ValidatingWebhookConfiguration', 'quiet', { webhooks: [webhook] }),
  ];
  await apply('quiet', set);
  t.is((await get('configmap quiet')).data.odd, set[4].data.odd);
  await eventually(async () => (await get('clusterrole quiet')).rules ?? undefined);
  await kubectl(
    'patch deployment quiet --subresource=scale --type=merge --field-manager=autoscaler -p {"spec":{"replicas":2}}',
  );
  await kubectl('patch secret quiet --field-manager=issuer -p {"data":{"filled":"eWVz"}}');
  await kubectl('apply --server-side --field-manager=injector', {
    ...set[7],
    webhooks: [{ name: webhook.name, clientConfig: { caBundle: 'eWVz' } }],
  });
  const versions = () =>
    kubectl(
      'get service,secret,clusterrole,validatingwebhookconfiguration quiet -o=jsonpath={.items[*].metadata.resourceVersion}',
    );
  const before = await versions();
  t.like(await apply('quiet', set, { dryRun: true }), { all: [], warnings: [] });
  t.like(await apply('quiet', set), { all: [], warnings: [] });
  t.is(await versions(), before);
  t.like(await apply('quiet', [], { prune: true }), { warnings: [], changes: { length: set.length } });
});

programTest('the files win a conflict with a warning, and fields that they lack stay', async (t) => {
  await apply('drift', [map('drift', { a: '1', b: '1' })]);
  await kubectl('patch configmap drift -p {"data":{"a":"edited","theirs":"1"}}');
  const set = [map('drift', { a: '1' })];
  t.deepEqual((await apply('drift', set, { dryRun: true })).diff, ['-a: edited', '-b: "1"', '+a: "1"']);
  t.regex((await apply('drift', set)).warnings.join(), /ConfigMap default\/drift .*"kubectl-patch".*\.data\.a/);
  t.deepEqual((await get('configmap drift')).data, { a: '1', theirs: '1' });
});

programTest('objects from kubectl are taken over, so that a field removed from the file goes', async (t) => {
  const env = (...names: string[]) => ({ env: names.map((name) => ({ name, value: 'x' })) });
  const ways = { applied: 'apply', created: 'create', served: 'apply --server-side' };
  for (const [name, words] of Object.entries(ways)) await kubectl(words, deployment(name, env('A', 'B', 'OLD')));
  const set = (...names: string[]) => Object.keys(ways).map((name) => deployment(name, env(...names)));
  const envs = async () =>
    (await get('deployment applied created served')).items.map(({ spec }) =>
      spec.template.spec.containers[0].env.map(({ name }) => name).join(),
    );
  const { diff } = await apply('taken', set('A', 'B'), { dryRun: true });
  t.deepEqual(
    diff.filter((line) => !/annotations:|last-applied|apiVersion|labels:|manifests.tkadm/.test(line)),
    ['-- name: OLD', '-value: x', '-- name: OLD', '-value: x'],
  );
  await apply('taken', set('A', 'B'));
  t.deepEqual(await envs(), ['A,B', 'A,B,OLD', 'A,B']);
  t.deepEqual((await apply('taken', set('A', 'B'))).all, []);
  await apply('taken', set('A'));
  t.deepEqual(await envs(), ['A', 'A,OLD', 'A']);
  t.like(await apply('taken', [], { prune: true }), { warnings: [], changes: { length: 3 } });
});

programTest("a Secret's values stay out of diffs and errors, and a removed key goes", async (t) => {
  const secret = (stringData: object, metadata = {}) => core('Secret', 'hush', { stringData, metadata });
  await kubectl('apply', secret({ password: 'first-value', old: 'old-value' }));
  const { all, diff } = await apply('hush', [secret({ password: 'second-value' })], { dryRun: true });
  t.true(diff.includes('+#The value of password changes'));
  t.notRegex(JSON.stringify(all), /-value|Zmlyc3Q|c2Vjb25k|b2xk/);
  await apply('hush', [secret({ password: 'second-value', next: 'x' })]);
  await apply('hush', [secret({ password: 'second-value' })]);
  t.false('next' in (await get('secret hush')).data);
  // The server quotes a bad label, as a webhook may quote anything.
  const error = await t.throwsAsync(
    apply('hush', [secret({ password: 'not a label' }, { labels: { a: 'not a label' } })]),
    { code: 'api-refused' },
  );
  t.notRegex(JSON.stringify(error), /not a label/);
});

programTest('mistakes name their line, and those that need no write to be seen write nothing', async (t) => {
  const refused = (code: string, message: RegExp, second: object, options = {}) =>
    t.throwsAsync(apply('wrong', [map('unwritten'), second], options), { code, message });
  const old = object('policy/v1beta1', 'PodDisruptionBudget', 'old');
  const { hint } = await refused('unknown-kind', /yaml:4:1: .* PodDisruptionBudget in policy\/v1beta1/, old, {
    clock: hurriedClock(),
  });
  t.regex(hint, /It serves PodDisruptionBudget in policy\/v1\./);
  await refused('unknown-kind', /yaml:4:1/, old, { clock: hurriedClock(), dryRun: true });
  await refused(
    'invalid-object',
    /yaml:4:1: ConfigMap default\/unwritten is also at .*yaml:2:1/,
    map('default/unwritten'),
  );
  await refused('api-refused', /yaml:4:1: .*imagee/, deployment('typo', { imagee: 'x' }), { dryRun: true });
  await refused('not-found', /yaml:4:1: .*"nowhere" not found/, map('nowhere/a'), { dryRun: true });
  t.is(await kubectl('get configmap unwritten --ignore-not-found'), '');
  await refused('api-refused', /yaml:4:1: .*imagee/, deployment('typo', { imagee: 'x' }));
  await apply('first', [definition('clash.test', 'Same', 'ones')]);
  await refused('crd-not-established', /yaml:4:1: .*already in use/, definition('clash.test', 'Same', 'others'));
});

programTest('a CRD and its resources gain a field, and then move to another version, in one run each', async (t) => {
  const properties = { a: { type: 'string' }, b: { type: 'string' } };
  const set = (versions: string[], spec: object) => [
    ...['kept', 'dropped'].map((name) => object(`move.test/${versions.at(-1)}`, 'Mouse', name, { spec })),
    definition('move.test', 'Mouse', 'mice', { versions, properties: 'b' in spec ? properties : { a: properties.a } }),
  ];
  await apply('move', set(['v1beta1'], { a: '1' }));
  const grown = set(['v1beta1'], { a: '1', b: '2' });
  t.true((await apply('move', grown, { dryRun: true })).diff.includes('+b: "2"'));
  await apply('move', grown);
  const { uid } = (await get('mice.move.test kept')).metadata;
  const [kept, , crd] = set(['v1beta1', 'v1'], { a: '1', b: '2' });
  crd.spec.versions[0].served = false;
  const expected = [
    'delete Mouse default/dropped',
    'update CustomResourceDefinition mice.move.test',
    'update Mouse default/kept',
  ];
  t.deepEqual((await apply('move', [kept, crd], { prune: true, dryRun: true })).changes, expected);
  t.deepEqual((await apply('move', [kept, crd], { prune: true })).changes, expected);
  t.like(await get('mice.v1.move.test'), { items: { length: 1, 0: { metadata: { uid } } } });
  t.deepEqual((await apply('move', [kept, crd], { prune: true })).all, []);
});

programTest('a webhook that is down does not stop its own set, and is waited for by another', async (t) => {
  const rules = [{ apiGroups: [''], apiVersions: ['v1'], operations: ['*'], resources: ['configmaps'] }];
  const webhook = {
    name: 'down.hook.test',
    admissionReviewVersions: ['v1'],
    sideEffects: 'None',
    clientConfig: { url: 'https://127.0.0.1:1' },
    objectSelector: { matchLabels: { hooked: 'y' } },
    rules,
  };
  const hooked = (name: string) => core('ConfigMap', name, { metadata: { labels: { hooked: 'y' } }, data: { a: '1' } });
  const set = [
    object('admissionregistration.k8s.io/v1', 'ValidatingWebhookConfiguration', 'down', { webhooks: [webhook] }),
    hooked('own'),
  ];
  await apply('hook', set);
  await eventually(async () =>
    (await apply('later', [hooked('later')], { dryRun: true })).warnings.find((text) => /estimate/.test(text)),
  );
  t.deepEqual((await apply('hook', set)).all, []);
  let mending: Promise<unknown> | undefined;
  const onEvent = (event) => {
    if (/failed calling webhook/.test(event.reason)) mending ??= apply('hook', [hooked('own')], { prune: true });
  };
  t.deepEqual((await apply('later', [hooked('later')], { onEvent })).changes, ['create ConfigMap default/later']);
  t.truthy(await mending);
});

programTest("a user of one namespace can apply in the kubeconfig's namespace, but cannot prune", async (t) => {
  await apply('team', [
    core('Namespace', 'team'),
    object(RBAC, 'Role', 'team/dev', {
      rules: [
        { apiGroups: [''], resources: ['configmaps'], verbs: ['*'] },
        { apiGroups: [''], resources: ['services'], verbs: ['get'] },
      ],
    }),
    object(RBAC, 'RoleBinding', 'team/dev', {
      roleRef: { kind: 'Role', name: 'dev' },
      subjects: [{ kind: 'User', name: 'dev' }],
    }),
  ]);
  const path = join(folder, 'dev.conf');
  await writeFile(path, await (await shared()).kubeconfigFor({ user: 'dev' }));
  await kubectl(`config set-context --current --namespace=team --kubeconfig=${path}`);
  const kubeconfig = await readFile(path, 'utf8');
  const { changes, warnings } = await apply('dev', [map('here')], { kubeconfig });
  t.deepEqual(changes, ['create ConfigMap team/here']);
  t.regex(warnings.join(), /cannot be recorded/);
  const unchecked = await apply('dev', [core('Service', 'read-only')], { kubeconfig, dryRun: true });
  t.regex(unchecked.warnings.join(), /Service team\/read-only, so its diff is an estimate/);
  await t.throwsAsync(apply('dev', [map('here')], { kubeconfig, prune: true }), { code: 'forbidden' });
});
