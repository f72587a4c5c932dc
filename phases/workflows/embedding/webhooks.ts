import type { KubernetesObject } from '@kubernetes/client-node';
import { messageOf } from '../../../lib/base/errors/error.js';
import { mergePatch } from '../../../lib/base/yaml/merge.js';
import { valueAt } from '../../../lib/base/yaml/value.js';
import type { Phase, PhaseContext } from '../../../lib/engine/phase.js';
import type { Ports } from '../../../lib/engine/session.js';
import type { Manifest } from '../../../lib/model/objects/manifests.js';
import { refOf } from '../../../lib/model/objects/refs.js';
import { createCertificate, createCertificateAuthority } from '../../../lib/model/pki/values.js';
import { inParallel } from '../../../lib/operations/manifests/parallel.js';
import { atLocation } from '../../../lib/operations/manifests/problems.js';
import { freePort } from '../../../lib/ports/processes/record.js';

/** Where the caller's webhook server is to listen, and with which certificate. */
export interface WebhookServer {
  readonly host: string;
  readonly port: number;
  readonly cert: string;
  readonly key: string;
  readonly ca: string;
  readonly certificateDirectory: string;
}

/** Validating ones come first, since a mutating webhook that does not listen yet would keep the probe from them. */
export const WEBHOOK_KINDS = ['ValidatingWebhookConfiguration', 'MutatingWebhookConfiguration'];

const HOST = '127.0.0.1';
const CERTIFICATE_DIRECTORY = '/webhooks';
/** Configurations are consulted in the order of their names. */
const PROBE_NAME = '0-0-tkadm-probe';
const PROBE_FIELD = 'tkadmProbe';

/** Chooses a port, and writes a certificate for it into the state directory. */
export async function prepareWebhookServer({ host, clock }: Ports): Promise<WebhookServer> {
  const terms = { algorithm: 'ECDSA-P256', clock } as const;
  const authority = await createCertificateAuthority({ ...terms, commonName: 'webhook-ca' });
  const names = { commonName: 'localhost', dnsNames: ['localhost'], addresses: [HOST] };
  const { certificate: cert, key } = await createCertificate({ ...terms, ...names, authority, usages: ['server'] });
  const files = { 'tls.crt': cert, 'tls.key': key, 'ca.crt': authority.certificate };
  for (const [name, content] of Object.entries(files))
    await host.ensureFile({ path: `${CERTIFICATE_DIRECTORY}/${name}`, content, mode: 0o600, secret: true });
  const certificateDirectory = host.locate(CERTIFICATE_DIRECTORY);
  return { host: HOST, port: await freePort(host), cert, key, ca: authority.certificate, certificateDirectory };
}

/** A `clientConfig` that leads to the same path on the local server. */
function localClient(given: unknown, { host, port, ca }: WebhookServer): object {
  const url = `${valueAt(given, ['url'])}`;
  const path = URL.canParse(url) ? new URL(url).pathname : `${valueAt(given, ['service', 'path']) ?? ''}`;
  return { url: `https://${host}:${port}/${path.replace(/^\//, '')}`, caBundle: Buffer.from(ca).toString('base64') };
}

/** An admission configuration whose webhooks all lead to the local server. */
function withLocalWebhooks<T extends KubernetesObject>(configuration: T, server: WebhookServer): T {
  const webhooks = valueAt(configuration, ['webhooks']);
  if (!Array.isArray(webhooks)) return configuration;
  const local = webhooks.map((hook: object) => ({
    ...hook,
    clientConfig: localClient(valueAt(hook, ['clientConfig']), server),
  }));
  return { ...configuration, webhooks: local };
}

export function hasConversionWebhook(crd: KubernetesObject): boolean {
  return valueAt(crd, ['spec', 'conversion', 'strategy']) === 'Webhook';
}

/** A CRD whose conversion webhook leads to the local server. Without a server it has none, as in envtest. */
export function withLocalConversion<T extends KubernetesObject>(crd: T, server: WebhookServer | undefined): T {
  if (!hasConversionWebhook(crd)) return crd;
  const given = valueAt(crd, ['spec', 'conversion', 'webhook', 'clientConfig']);
  const conversion = server ? { webhook: { clientConfig: { service: null, ...localClient(given, server) } } } : null;
  return mergePatch(crd, { spec: { conversion } }) as T;
}

/** Installs admission configurations, and ends once the API server consults them. */
export function installWebhooks(configurations: readonly Manifest[], server: WebhookServer): Phase {
  return {
    name: 'install-webhooks',
    summary: 'Have the API server call the local webhooks',
    usesCluster: () => true,
    async run(context): Promise<void> {
      for (const kind of WEBHOOK_KINDS) {
        const ofKind = configurations.filter(({ object }) => object.kind === kind);
        await inParallel(ofKind, ({ object, location }) =>
          atLocation(location, context.cluster.ensure(withLocalWebhooks(object, server))),
        );
        if (ofKind.length > 0) await waitUntilConsulted(context, kind, server);
      }
    },
  };
}

/**
 * The API server learns of stored configurations a moment later, in order, and does not say when. So one more is
 * stored, with a condition that cannot be evaluated. Once that refuses a dry run, the earlier ones are in force.
 */
async function waitUntilConsulted(
  { cluster, host, config }: PhaseContext,
  kind: string,
  server: WebhookServer,
): Promise<void> {
  const labels = { [PROBE_NAME]: 'true' };
  const webhook = {
    name: 'probe.tkadm.invalid',
    clientConfig: localClient(undefined, server),
    rules: [{ apiGroups: [''], apiVersions: ['v1'], resources: ['configmaps'], operations: ['CREATE'] }],
    objectSelector: { matchLabels: labels },
    matchConditions: [{ name: 'fails', expression: `object.${PROBE_FIELD} == 1` }],
    failurePolicy: 'Fail',
    sideEffects: 'None',
    admissionReviewVersions: ['v1'],
  };
  const probe = {
    apiVersion: 'admissionregistration.k8s.io/v1',
    kind,
    metadata: { name: PROBE_NAME },
    webhooks: [webhook],
  };
  await cluster.ensure(probe);
  const body = { apiVersion: 'v1', kind: 'ConfigMap', metadata: { name: PROBE_NAME, labels } };
  const request = { method: 'POST', path: '/api/v1/namespaces/default/configmaps?dryRun=All', body } as const;
  await host.waitFor({
    what: `the API server to load each ${kind}`,
    timeout: config.node.timeouts.kubernetesAPICall,
    hint: "Check that `config` does not disable the API server's admission plugins for webhooks.",
    check: (signal) =>
      cluster.note({ ...request, signal }).then(
        () => 'it does not consult them yet',
        (error: unknown) => messageOf(error).includes(PROBE_FIELD) || messageOf(error),
      ),
  });
  await cluster.remove(refOf(probe));
}
