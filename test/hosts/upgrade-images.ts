import { releaseFor } from '../../lib/base/versions/table.js';
import type { TestHost } from './host.js';
import { KUBERNETES_VERSION, PREVIOUS_KUBERNETES_VERSION } from './support.js';

/**
 * Gives a host of the previous version every image that tkadm needs to start it and upgrade it. tkadm gives the old
 * version the images of the newest kubeadm, whose etcd is the same program here under another tag.
 */
export async function addUpgradeImages(host: TestHost): Promise<void> {
  await host.use(KUBERNETES_VERSION, { only: 'images' });
  const images = await host.kubeadm('config', 'images', 'list', `--kubernetes-version=v${PREVIOUS_KUBERNETES_VERSION}`);
  const [etcd = ''] = images.match(/.*\/etcd:.*/) ?? [];
  const tag = releaseFor(PREVIOUS_KUBERNETES_VERSION).etcdTag;
  await host.run(['ctr', '-n', 'k8s.io', 'images', 'tag', etcd, etcd.replace(/[^:]*$/, tag)]);
}
