// What startControlPlane does before it starts anything, with scripts in place of the programs.

import { mkdir, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import type { ExecutionContext } from 'ava';
import { definePhase, type TkadmError } from 'tkadm';
import { type ControlPlaneOptions, init, startControlPlane } from 'tkadm/phases';
import { withSession } from '../../../lib/engine/session.js';
import { holdingPorts } from '../../../lib/ports/processes/held-ports.js';
import { freePort } from '../../../lib/ports/processes/record.js';
import { programTest } from '../../hosts/index.js';
import { linuxRelease, serveReleases } from '../../support/releases.js';
import { scratchFolder } from '../../support/scratch.js';

const printing = (version: string) => `#!/bin/sh\necho ${version}\n`;

async function programsOf(t: ExecutionContext, version: string): Promise<string> {
  const folder = await scratchFolder(t);
  await writeFile(join(folder, 'etcd'), printing('3.6.5'), { mode: 0o755 });
  await writeFile(join(folder, 'kube-apiserver'), printing(version), { mode: 0o755 });
  return folder;
}

function setVariables(t: ExecutionContext, variables: Record<string, string>): void {
  const before = process.env;
  process.env = { ...before, ...variables };
  t.teardown(() => {
    process.env = before;
  });
}

async function versionChosen(options: ControlPlaneOptions): Promise<string> {
  const workflow = {
    ...init,
    phases: [definePhase({ name: 'nothing', summary: 'Does nothing', run: async () => {} })],
  };
  await using plane = await startControlPlane({ workflow, skip: ['default-service-account'], ...options });
  return plane.kubernetesVersion;
}

programTest('options come before KUBEBUILDER_ASSETS, and that before the PATH', async (t) => {
  const programs = { etcd: printing('3.6.5'), 'kube-apiserver': printing('v1.34.3') };
  const { mirror, requests } = await serveReleases(t, await linuxRelease('1.34.3', programs));
  const download = { mirror, cacheDirectory: await scratchFolder(t) };
  setVariables(t, { KUBEBUILDER_ASSETS: '', PATH: `${await programsOf(t, 'v1.34.0')}:${process.env.PATH}` });
  t.is(await versionChosen({}), 'v1.34.0');
  process.env.KUBEBUILDER_ASSETS = await programsOf(t, 'v1.34.1');
  t.is(await versionChosen({}), 'v1.34.1');
  t.is(await versionChosen({ binDirectory: await programsOf(t, 'v1.34.2') }), 'v1.34.2');
  t.is(await versionChosen({ version: '1.34', download }), 'v1.34.1');
  t.deepEqual(requests, []);
  t.is(await versionChosen({ version: '1.34.3', download }), 'v1.34.3');
});

programTest("envtest's folder has no controllers, and the error says how to do without", async (t) => {
  setVariables(t, { KUBEBUILDER_ASSETS: await programsOf(t, 'v1.34.1'), PATH: await scratchFolder(t) });
  const error = await t.throwsAsync<TkadmError>(startControlPlane(), { code: 'missing-program' });
  t.regex(error.message, /^Cannot find kube-controller-manager, kube-scheduler in \S+ or on the PATH$/);
  t.regex(`${error.hint}`, /`controllers: false`/);
  process.env.KUBEBUILDER_ASSETS += '/gone';
  await t.throwsAsync(startControlPlane(), { code: 'missing-program', message: /KUBEBUILDER_ASSETS .* not a folder/ });
});

programTest('wrong options are refused before any download', async (t) => {
  const folder = await scratchFolder(t);
  const { mirror, requests } = await serveReleases(t, {});
  const start = (options: object) =>
    startControlPlane({ version: '1.34', download: { mirror, cacheDirectory: folder }, ...options });
  for (const version of ['', 'latest', '1', '1.034', '../1.34.3', 1.34])
    await t.throwsAsync(start({ version }), { code: 'invalid-usage', message: /is not a Kubernetes version/ });
  await t.throwsAsync(start({ version: '1.29' }), { code: 'unsupported-version' });
  await t.throwsAsync(start({ binDirectory: folder }), { code: 'invalid-usage' });
  await t.throwsAsync(start({ crds: join(folder, 'gone') }), { message: /gone/ });
  await mkdir(join(folder, 'bases'));
  await writeFile(join(folder, 'kustomization.yaml'), 'resources: [bases]\n');
  await t.throwsAsync(start({ crds: folder }), { code: 'invalid-usage', message: /no CustomResourceDefinition/ });
  await t.throwsAsync(start({ webhooks: folder }), { code: 'invalid-usage', message: /no ValidatingWebhook/ });
  t.deepEqual(requests, []);
});

programTest("a control plane's port is not free to another until it is released", async (t) => {
  const [first, second] = [holdingPorts(), holdingPorts()];
  t.teardown(second.release);
  const port = await withSession({ host: first.host }, ({ host }) => freePort(host));
  const reserve = () => withSession({ host: second.host }, ({ host }) => host.reservePort(port));
  t.false(await reserve());
  first.release();
  t.true(await reserve());
});
