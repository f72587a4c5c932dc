import type { Phase } from '../../lib/engine/phase.js';
import { clusterInfo } from '../../lib/model/bootstrap/cluster-info.js';
import { publishedEntry, publishesOtherCa } from '../../lib/node/stored/cluster-info.js';
import { readTokens } from '../../lib/node/stored/tokens.js';
import { onControlPlane } from '../on-control-plane.js';

/** Replacing the CA by hand leaves the old one in `cluster-info`, and then no node can join. */
export const publishCa: Phase = {
  name: 'cluster-info',
  summary: "Publish the cluster's CA in cluster-info, if that has another",
  when: onControlPlane,
  async run(context): Promise<void> {
    const { config, host, cluster } = context;
    const entry = await publishedEntry(context);
    if (!entry || !(await publishesOtherCa(context, entry))) return;
    const ca = (await host.readFile(`${config.cluster.certificatesDir}/ca.crt`))?.toString('base64');
    await cluster.ensure(clusterInfo({ ...entry, 'certificate-authority-data': ca }, await readTokens(cluster)));
  },
};
