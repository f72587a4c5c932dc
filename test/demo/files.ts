import { readdir, stat } from 'node:fs/promises';
import { join, resolve } from 'node:path';
import { run } from 'tkadm';
import { certs, controlPlane, etcd, kubeconfig } from 'tkadm/phases';
import { KUBERNETES_VERSION } from '../hosts/support.js';

/** What the demo can do anywhere: write a control plane's files to a folder. */
export async function showFiles(obstacle: string): Promise<void> {
  const root = resolve('out/demo');
  console.log(
    `No cluster is started, because ${obstacle}. Writing a cluster's PKI and manifests to ${root} instead.\n`,
  );
  await run([certs, kubeconfig, etcd, controlPlane], {
    root,
    config: { cluster: { kubernetesVersion: `v${KUBERNETES_VERSION}` } },
  });
  for (const path of (await readdir(root, { recursive: true })).sort()) {
    if ((await stat(join(root, path))).isFile()) console.log(`  ${path}`);
  }
  console.log('\nFor a running two-node cluster, run this again as root on Linux.');
}
