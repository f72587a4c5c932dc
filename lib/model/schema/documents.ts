import * as z from 'zod/mini';
import { CURRENT_API_VERSION, flag, gates, header, inlinePatch, integer, text, texts } from './fields.js';
import { inventorySchema } from './inventory.js';
import { planSchema } from './plan.js';
import { protectionFields } from './protections.js';
import { clusterSchema, initSchema, joinSchema, resetSchema, upgradeSchema } from './v1beta4.js';

/** One kind of document that a config file may hold. */
export interface DocumentType {
  readonly kind: string;
  readonly apiVersion: string;
  readonly schema: z.ZodMiniObject;
  /** Another program owns the format: only the fields that tkadm reads are checked, and all of it is kept. */
  readonly raw?: boolean;
}

function rawDocument(apiVersion: string, kind: string, shape: z.core.$ZodLooseShape): DocumentType {
  return { apiVersion, kind, raw: true, schema: z.looseObject({ ...header(apiVersion, kind), ...shape }) };
}

function rawSection(shape: z.core.$ZodLooseShape): z.ZodMiniType {
  return z.optional(z.looseObject(shape));
}

const TKADM_API_VERSION = 'tkadm/v1alpha1';

export const tkadmSchema = z.strictObject({
  ...header(TKADM_API_VERSION, 'TkadmConfiguration'),
  ...protectionFields,
  patches: z.optional(z.array(inlinePatch)),
});

/** The part of a `Config` that each kind of document becomes. */
export type DocumentName =
  'init' | 'cluster' | 'join' | 'reset' | 'upgrade' | 'kubelet' | 'kubeProxy' | 'tkadm' | 'plan' | 'inventory';

export const DOCUMENT_TYPES: Readonly<Record<DocumentName, DocumentType>> = {
  init: { kind: 'InitConfiguration', apiVersion: CURRENT_API_VERSION, schema: initSchema },
  cluster: { kind: 'ClusterConfiguration', apiVersion: CURRENT_API_VERSION, schema: clusterSchema },
  join: { kind: 'JoinConfiguration', apiVersion: CURRENT_API_VERSION, schema: joinSchema },
  reset: { kind: 'ResetConfiguration', apiVersion: CURRENT_API_VERSION, schema: resetSchema },
  upgrade: { kind: 'UpgradeConfiguration', apiVersion: CURRENT_API_VERSION, schema: upgradeSchema },
  kubelet: rawDocument('kubelet.config.k8s.io/v1beta1', 'KubeletConfiguration', {
    authentication: rawSection({
      anonymous: rawSection({ enabled: flag }),
      webhook: rawSection({ enabled: flag }),
      x509: rawSection({ clientCAFile: text }),
    }),
    authorization: rawSection({ mode: text }),
    cgroupDriver: text,
    clusterDNS: texts,
    clusterDomain: text,
    containerRuntimeEndpoint: text,
    failCgroupV1: flag,
    failSwapOn: flag,
    featureGates: gates,
    healthzBindAddress: text,
    healthzPort: integer,
    maxPods: integer,
    port: integer,
    resolvConf: text,
    rotateCertificates: flag,
    serverTLSBootstrap: flag,
    staticPodPath: text,
  }),
  kubeProxy: rawDocument('kubeproxy.config.k8s.io/v1alpha1', 'KubeProxyConfiguration', {
    bindAddress: text,
    clientConnection: rawSection({ kubeconfig: text }),
    clusterCIDR: text,
    featureGates: gates,
    mode: text,
  }),
  tkadm: { kind: 'TkadmConfiguration', apiVersion: TKADM_API_VERSION, schema: tkadmSchema },
  plan: { kind: 'NodePlan', apiVersion: TKADM_API_VERSION, schema: planSchema },
  inventory: { kind: 'Inventory', apiVersion: TKADM_API_VERSION, schema: inventorySchema },
};

/** In the order that documents are printed. */
export const DOCUMENT_NAMES = Object.keys(DOCUMENT_TYPES) as readonly DocumentName[];
