import { definePhase, type Phase } from '../../lib/engine/phase.js';
import { gatherSharedFiles, writeSharedFiles } from '../../lib/node/join/shared-files.js';

/** Fetches the certificates and keys that all control planes share. It replaces none that is there. */
export const downloadCerts: Phase = definePhase({
  name: 'download-certs',
  summary: 'Fetch and decrypt the certificates that control planes share',
  rerun: 'skip',
  when: ({ config }) => config.node.certificateKey !== undefined || 'the config field `certificateKey` was not given',
  run: async (context) => writeSharedFiles(context, await gatherSharedFiles(context)),
});
