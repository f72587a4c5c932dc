import * as z from 'zod/mini';
import { flag, section, texts } from './fields.js';

/** The fields of a TkadmConfiguration that hold for the whole cluster, and that it stores. */
export const protectionFields = {
  hardening: section({
    profile: z.optional(z.enum(['standard'])),
    podSecurity: section({
      enabled: flag,
      enforce: z.optional(z.enum(['baseline', 'restricted'])),
      exemptNamespaces: texts,
    }),
    encryptSecrets: flag,
    auditLog: flag,
    disableProfiling: flag,
  }),
  nodePasswords: flag,
  kubeletServingCertificates: flag,
  renewCertificates: flag,
};
