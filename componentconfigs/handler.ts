import { createHash } from 'node:crypto';
import type { V1ConfigMap } from '@kubernetes/client-node';
import { TkadmError } from '../lib/base/errors/error.js';
import { dumpGoYaml } from '../lib/base/yaml/dump.js';
import { parseYaml } from '../lib/base/yaml/parse.js';
import type { RawDocument } from '../lib/base/yaml/value.js';
import { isRecord } from '../lib/base/yaml/value.js';
import type { PhaseContext } from '../lib/engine/phase.js';
import { type SessionOptions, withSession } from '../lib/engine/session.js';
import type { ResolvedConfig } from '../lib/model/config/resolved.js';
import { configMapRef, describeRef } from '../lib/model/objects/refs.js';
import { withZeroValues } from '../lib/model/schema/component-types.js';
import type { SomeFields } from '../lib/model/schema/partial.js';
import { readEntry, unavailable } from '../lib/ports/cluster/config-map.js';

const HASH_ANNOTATION = 'kubeadm.kubernetes.io/component-config.hash';

/** What came of reading a component's configuration. `forbidden` is no proof that there is none. */
export type FetchResult<T = RawDocument> =
  { readonly status: 'found'; readonly config: T } | { readonly status: 'absent' } | { readonly status: 'forbidden' };

/** What a fetch takes. Without a kubeconfig, the host's admin.conf is used. */
export interface FetchOptions extends Omit<SessionOptions, 'dryRun'> {
  /** How long a failing API server is retried, in milliseconds. One minute by default, as for any API call. */
  readonly timeout?: number;
}

/** Describes one component's configuration and the ConfigMap that it is kept in. */
export interface ComponentConfigDefinition<T = RawDocument> {
  /** The component, for messages. */
  readonly name: string;
  readonly apiVersion: string;
  readonly kind: string;
  readonly configMapName: string;
  /** `kube-system` by default. */
  readonly namespace?: string;
  readonly key: string;
  /** Whether a cluster may be without it. If so a 403 or a 404 is a warning, and otherwise an error. */
  readonly optional: boolean;
  /** The command that writes the ConfigMap, for hints. */
  readonly remedy?: string;
  /** What the user wrote, if anything. */
  given?(config: ResolvedConfig): SomeFields<T> | undefined;
  /** The values of the fields that the user left out. */
  defaults?(config: ResolvedConfig): SomeFields<T>;
  /** @internal The defaults that an upgrade also gives to a stored config. */
  upgradeDefaults?(config: ResolvedConfig): RawDocument;
  /** @internal Whether the text in the ConfigMap ends without a line break, as kube-proxy's does. */
  readonly trimmed?: boolean;
  /** The ConfigMap's labels and its other keys. */
  extras?(config: ResolvedConfig): { readonly labels?: Record<string, string>; readonly data?: Record<string, string> };
}

/** The handler of one component's configuration. Fields that it does not know pass through untouched. */
export interface ComponentConfig<T = RawDocument> {
  readonly name: string;
  readonly optional: boolean;
  /** The user's document over the defaults. The kubelet's and kube-proxy's also get the zero values that kubeadm writes. */
  resolve(config: ResolvedConfig): T;
  /** The ConfigMap that holds the resolved document. */
  configMap(config: ResolvedConfig): V1ConfigMap;
  /** @internal Adds what this release would write to the cluster's own ConfigMap, as an upgrade does. Every setting in it stays. */
  refresh(context: Pick<PhaseContext, 'cluster' | 'config'>): Promise<void>;
  /** Reads it from the cluster, in a phase. */
  read(context: Pick<PhaseContext, 'cluster' | 'report'>): Promise<FetchResult<T>>;
  /** Reads it from the cluster, outside a run. */
  fetch(options?: FetchOptions): Promise<FetchResult<T>>;
}

/**
 * Makes the handler for a component's configuration, your own addon's too. Name the document's type as `T`. Of a stored
 * document tkadm checks only `apiVersion` and `kind`, and trusts that the rest fits `T`.
 */
export function defineComponentConfig<T extends object = RawDocument>(
  definition: ComponentConfigDefinition<NoInfer<T>>,
): ComponentConfig<T> {
  const { name, apiVersion, kind, key, optional } = definition;
  const ref = configMapRef(definition.configMapName, definition.namespace);

  function resolve(config: ResolvedConfig): RawDocument {
    const document = withDefaults(Object(definition.given?.(config)), Object(definition.defaults?.(config)));
    return withZeroValues({ ...document, apiVersion, kind });
  }

  function textOf(document: RawDocument): string {
    return definition.trimmed ? dumpGoYaml(document).replace(/\n$/, '') : dumpGoYaml(document);
  }

  function parse(text: string): RawDocument {
    const source = `${describeRef(ref)}, key "${key}"`;
    const document = parseYaml(text, source);
    if (isRecord(document) && document.kind === kind && document.apiVersion === apiVersion) return document;
    throw new TkadmError({
      code: 'invalid-stored-config',
      message: `The ${source}, does not hold a ${kind} of ${apiVersion}`,
      hint: `Mend it with \`kubectl --namespace ${ref.namespace} edit configmap ${ref.name}\`.`,
    });
  }

  async function read({ cluster, report }: Pick<PhaseContext, 'cluster' | 'report'>): Promise<FetchResult<T>> {
    const entry = await readEntry(cluster, ref, key);
    if (entry.status === 'found') return { status: 'found', config: parse(entry.text) as T };
    if (!optional) throw unavailable(ref, entry.status, definition.remedy);
    const why = entry.status === 'absent' ? 'does not exist (404)' : 'may not be read (403)';
    const hint = `That is expected in a cluster without ${name}.`;
    report.warn(`Going on without the ${name} configuration: the ${describeRef(ref)} ${why}`, { hint });
    return entry;
  }

  async function refresh({ cluster, config }: Pick<PhaseContext, 'cluster' | 'config'>): Promise<void> {
    await cluster.update<V1ConfigMap>(ref, ({ metadata, data: old = {} }) => {
      const stored = withDefaults(parse(old[key] ?? ''), definition.upgradeDefaults?.(config) ?? {});
      const data = { ...old, [key]: textOf(withZeroValues(stored)) };
      // A hash that no longer fits is how kubeadm knows of an edit, so it stays unfit.
      const isGenerated = metadata?.annotations?.[HASH_ANNOTATION] === hashOf(old);
      return { data, ...(isGenerated && { metadata: { annotations: { [HASH_ANNOTATION]: hashOf(data) } } }) };
    });
  }

  return {
    name,
    optional,
    resolve: (config) => resolve(config) as T,
    refresh,
    read,
    configMap(config): V1ConfigMap {
      const extras = definition.extras?.(config);
      const data = { ...extras?.data, [key]: textOf(resolve(config)) };
      // The hash tells kubeadm that nobody chose these values.
      const annotations = definition.given?.(config) ? undefined : { [HASH_ANNOTATION]: hashOf(data) };
      const metadata = { name: ref.name, namespace: ref.namespace, labels: extras?.labels, annotations };
      return { apiVersion: 'v1', kind: 'ConfigMap', metadata, data };
    },
    fetch: ({ timeout, ...options } = {}) =>
      withSession({ ...options, apiTimeout: timeout }, ({ cluster, gate }) => read({ cluster, report: gate.report })),
  };
}

/** As in Go, a field that is null or an empty string has not been set, and so takes its default. */
function withDefaults(given: RawDocument, defaults: RawDocument): RawDocument {
  const fields = new Map(Object.entries(given));
  for (const [field, fallback] of Object.entries(defaults)) {
    const value = fields.get(field);
    if (isRecord(value) && isRecord(fallback)) fields.set(field, withDefaults(value, fallback));
    else if (value === undefined || value === null || value === '') fields.set(field, fallback);
  }
  return Object.fromEntries(fields);
}

function hashOf(data: Readonly<Record<string, string>>): string {
  const hash = createHash('sha256');
  for (const key of Object.keys(data).sort()) hash.update(data[key] ?? '');
  return `sha256:${hash.digest('hex')}`;
}
