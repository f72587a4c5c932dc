import { definePhase, type Phase } from '../../lib/engine/phase.js';
import { ETCD_CLIENT } from '../../lib/model/catalogs/certificates.js';
import { sharedFiles } from '../../lib/model/catalogs/shared.js';
import { hasEtcdNodes } from '../../lib/model/plan/nodes.js';
import { unsealAll } from '../../lib/model/plan/sealing.js';
import { ensureLeaf } from '../../lib/node/credentials/leaf.js';
import { otherCa } from '../../lib/node/join/settings.js';
import { agree, writeSharedFiles } from '../../lib/node/join/shared-files.js';
import { writePlanRecord } from '../../lib/node/store/plan.js';

/** Puts the plan's keys in place, so that the phases after it make none of their own. It replaces none. */
export const planKeys: Phase = definePhase({
  name: 'plan-keys',
  summary: "Write the cluster's keys from the planned file",
  rerun: 'skip',
  async run(context): Promise<void> {
    const { config, host } = context;
    const opened = unsealAll(config.given, config.node.certificateKey);
    const contents = new Map<string, string>();
    for (const file of sharedFiles({ ...config.cluster, etcd: {} })) {
      const [planned, present] = [opened.get(file.name), await host.readText(file.path)];
      if (planned === undefined) continue;
      if (present !== undefined && !agree(config.given, file, present, planned)) throw otherCa(file.path);
      contents.set(file.path, planned);
    }
    await writeSharedFiles(context, contents);
    if (!hasEtcdNodes(config.given)) return;
    await writePlanRecord(host, config);
    // The phase `certs` leaves this one to whoever runs an external etcd.
    if (config.node.role === 'control-plane') await ensureLeaf(context, ETCD_CLIENT);
  },
});
