import { NEWEST_VERIFIED_VERSION } from '../../../lib/base/versions/table.js';
import type { PrepareContext } from '../../../lib/engine/workflow.js';
import { clientIdentity, RUN_IDENTITY } from '../../../lib/model/catalogs/certificates.js';
import type { Config } from '../../../lib/model/config/config.js';
import { controlPlaneUrl } from '../../../lib/model/config/derived.js';
import { DEFAULT_CRI_SOCKET } from '../../../lib/model/config/node-defaults.js';
import type { ResolvedConfig } from '../../../lib/model/config/resolved.js';
import { resolveInit } from '../../../lib/model/documents/resolve.js';
import { certificateFor, parseBundle } from '../../../lib/model/pki/bundle.js';
import type { Identity } from '../../../lib/model/pki/identity.js';
import { issueCertificate } from '../../../lib/model/pki/issue.js';
import { encodeKey, generateKey, parseKey } from '../../../lib/model/pki/keys.js';
import type { PlannedNode } from '../../../lib/model/plan/nodes.js';
import { entryOf, KEY_VARIABLE, unsealAll } from '../../../lib/model/plan/sealing.js';
import type { TlsSettings } from '../../../lib/ports/net/dial.js';

/** Beyond the wait for the cluster, for the join that follows. */
const CREDENTIALS_MARGIN = 3_600_000;

/** A planned file of a control plane or an etcd node, checked and opened. */
export interface Planned {
  readonly context: PrepareContext;
  /** With its certificate key. */
  readonly given: Config;
  /** The file with its defaults, as far as they can be known without the host. */
  readonly settings: ResolvedConfig;
  readonly own: PlannedNode;
  readonly nodes: readonly PlannedNode[];
  readonly opened: ReadonlyMap<string, string>;
  /** The URL that the control planes share. */
  readonly endpoint: string;
  readonly apiPort: number;
  /** With an administrator's certificate where the file has the CA's key. They are never written. */
  readonly apiTls: TlsSettings;
  /** Nothing if etcd is not the plan's own. */
  readonly etcdTls?: TlsSettings;
}

export async function openPlan(context: PrepareContext, own: PlannedNode): Promise<Planned> {
  const { host, clock } = context;
  const certificateKey =
    context.given.init?.certificateKey || (await host.facts()).env[KEY_VARIABLE]?.trim() || undefined;
  const opened = unsealAll(context.given, certificateKey);
  const given = { ...context.given, init: { ...context.given.init, certificateKey } };
  const found = { hostname: own.name, criSocket: DEFAULT_CRI_SOCKET, kubernetesVersion: NEWEST_VERIFIED_VERSION };
  const { config: settings } = resolveInit(given, found);

  const key = await generateKey('ECDSA-P256');
  const terms = { key, now: clock.now(), lifetime: settings.node.timeouts.discovery + CREDENTIALS_MARGIN };
  function access(authority: string, identity: Identity): TlsSettings {
    const ca = entryOf(opened, `${authority}.crt`);
    const pem = opened.get(`${authority}.key`);
    if (pem === undefined) return { ca };
    const signerKey = parseKey(pem, `${authority}.key of the plan`);
    const bundle = parseBundle(ca, `${authority}.crt of the plan`);
    const certificate = certificateFor(bundle, signerKey) ?? bundle[0];
    const cert = issueCertificate(identity, { certificate, key: signerKey }, terms).toString();
    return { ca, cert, key: encodeKey(key) };
  }

  return {
    context,
    given,
    settings,
    own,
    nodes: given.plan?.nodes ?? [],
    opened,
    endpoint: controlPlaneUrl(settings),
    apiPort: settings.node.localAPIEndpoint.bindPort,
    apiTls: access('ca', RUN_IDENTITY),
    etcdTls: opened.has('etcd-ca.crt') ? access('etcd-ca', clientIdentity('kube-etcd-healthcheck-client')) : undefined,
  };
}
