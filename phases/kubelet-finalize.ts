import { TkadmError } from '../lib/base/errors/error.js';
import { dumpYaml } from '../lib/base/yaml/dump.js';
import { definePhase, type Phase } from '../lib/engine/phase.js';
import { currentEntry } from '../lib/model/kubeconfig/document.js';
import { kubeconfigPath } from '../lib/model/paths.js';
import { rotatedCertificatePath } from '../lib/node/kubelet/certificate.js';
import { wakeKubelet } from '../lib/node/rollout/kubelet-service.js';
import { needsKubelet } from '../lib/ports/executor/port.js';
import { readKubeconfig } from '../lib/ports/files/kubeconfigs.js';

const enableRotation = definePhase({
  name: 'enable-client-cert-rotation',
  summary: 'Point kubelet.conf at the certificate that the kubelet renews',
  needs: 'host',
  when: async ({ config, host }) =>
    (await host.stat(rotatedCertificatePath(config))) !== undefined || 'the kubelet has no certificate of its own',
  async run({ config, host, options }): Promise<void> {
    const path = kubeconfigPath('kubelet', options.kubeconfigDirectory);
    const document = await readKubeconfig(host, path);
    if (!document) {
      throw new TkadmError({
        code: 'missing-kubeconfig',
        message: `There is no ${path}`,
        hint: 'Run `tkadm init phase kubeconfig kubelet` first.',
      });
    }
    const { userName, user } = currentEntry(document, path);
    const pem = rotatedCertificatePath(config);
    if (user['client-certificate'] !== pem || user['client-key-data']) {
      const rotating = { name: userName, user: { 'client-certificate': pem, 'client-key': pem } };
      const users = document.users?.map((entry) => (entry.name === userName ? rotating : entry));
      await host.ensureFile({ path, content: dumpYaml({ ...document, users }), mode: 0o600, secret: true });
    }
    await wakeKubelet(host);
  },
});

/** Moves the first node's kubelet from the certificate that init made to the one that it renews itself. */
export const kubeletFinalize: Phase = definePhase({
  name: 'kubelet-finalize',
  summary: 'Let the kubelet renew its own certificate',
  when: needsKubelet,
  rerun: 'verify',
  children: [enableRotation],
});
