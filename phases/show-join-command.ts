import { codeOf } from '../lib/base/errors/error.js';
import { definePhase, type Phase } from '../lib/engine/phase.js';
import { joinCommand, joinConfig } from '../lib/model/bootstrap/join-command.js';
import { caPins } from '../lib/model/pki/pins.js';
import { needsKubelet } from '../lib/ports/executor/port.js';
import { earlierTokens, publicEntry } from './bootstrap-token.js';

/** Puts the join commands and the CA's pins into the result. */
export const showJoinCommand: Phase = definePhase({
  name: 'show-join-command',
  summary: 'Give the commands that join other nodes',
  when: needsKubelet,
  needs: 'config',
  usesCluster: (context) => needsKubelet(context) === true,
  async run(context): Promise<void> {
    const { config, outputs, report } = context;
    const { server, 'certificate-authority-data': ca = '' } = await publicEntry(context);
    const caCertHashes = caPins(Buffer.from(ca, 'base64').toString());
    const unlessForbidden = (error: unknown): [] => {
      if (context.history !== 'finished' || codeOf(error) !== 'forbidden') throw error;
      report.warn('admin.conf may not read the tokens', {
        hint: 'If its rights were revoked on purpose, use other credentials. A single phase such as `tkadm init phase show-join-command` grants them again.',
      });
      return [];
    };
    const token = outputs.token ?? (await earlierTokens(context).catch(unlessForbidden))[0]?.token;
    Object.assign(outputs, { token, caCertHashes });
    if (token === undefined)
      return report.info('There is no valid token from init. `tkadm token create --print-join-command` makes one.');
    outputs.joinCommand = joinCommand({ server, token, caCertHashes });
    outputs.joinConfig = joinConfig({ server, token, caCertHashes });
    if (!config.cluster.controlPlaneEndpoint) return;
    // A second run uploads nothing if the given key still opens what is there.
    if (context.options.uploadCerts) outputs.certificateKey ??= config.node.certificateKey;
    const controlPlane = { certificateKey: outputs.certificateKey };
    outputs.controlPlaneJoinCommand = joinCommand({ server, token, caCertHashes, controlPlane });
    outputs.controlPlaneJoinConfig = joinConfig({ server, token, caCertHashes, controlPlane });
  },
});
