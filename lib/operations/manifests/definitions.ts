import type { V1CustomResourceDefinition } from '@kubernetes/client-node';
import { codeOf, messageOf, TkadmError } from '../../base/errors/error.js';
import { kindsDefinedBy } from '../../model/objects/definitions.js';
import { describeRef, refOf } from '../../model/objects/refs.js';
import type { ClusterPort } from '../../ports/cluster/port.js';

const TIMEOUT = 60_000;

/** Waits until a CustomResourceDefinition is established, and discovery lists its kind in each served version. */
export async function waitUntilServed(cluster: ClusterPort, definition: V1CustomResourceDefinition): Promise<void> {
  const ref = refOf(definition);
  const what = `${describeRef(ref)} to be established`;
  try {
    if (isEstablished(definition) !== true)
      await cluster.waitFor(ref, { what, timeout: TIMEOUT, until: isEstablished });
    for (const kind of kindsDefinedBy(definition)) await cluster.locate({ ...kind, plural: undefined });
  } catch (cause) {
    if (codeOf(cause) !== 'timeout' && codeOf(cause) !== 'unknown-kind') throw cause;
    const hint = `Look at its conditions with \`kubectl describe crd ${ref.name}\`.`;
    throw new TkadmError({ code: 'crd-not-established', message: messageOf(cause), hint, cause });
  }
}

function isEstablished(definition: V1CustomResourceDefinition | undefined): true | string {
  const conditions = definition?.status?.conditions ?? [];
  const established = conditions.find(({ type }) => type === 'Established');
  if (established?.status === 'True') return true;
  const clash = conditions.find(({ type, status }) => type === 'NamesAccepted' && status === 'False');
  // The condition may still be about the names that the definition had before this run.
  const { plural, singular, kind, listKind, shortNames = [] } = definition?.spec.names ?? {};
  const isCurrent = [plural, singular, kind, listKind, ...shortNames].some((name) =>
    clash?.message?.includes(`"${name}"`),
  );
  if (!isCurrent) return established?.message ?? 'the API server has not accepted it yet';
  throw new TkadmError({
    code: 'crd-not-established',
    message: `The CustomResourceDefinition ${definition?.metadata?.name} cannot be established: ${clash?.message}`,
    hint: 'Another definition in its group has that name. Change the name, or delete the other definition.',
  });
}
