// The three-way difference: among what a tool wrote, what is there and what is wanted. It tells a value that is only out
// of date from an edit, whether that was made by hand, by another program or by a patch that nothing remembers.

import { type Field, type Fields, meanTheSame } from './fields.js';

/** The states of one document. */
export interface Versions<Document> {
  /** All that a tool may have written there. A field that is as in one of these is no edit. */
  readonly written: readonly Document[];
  readonly present: Document;
  /** What the config makes now. */
  readonly wanted: Document;
  /** What a config would make that sets nothing. Without it, no field counts as set, so every edit stays. */
  readonly unset?: Document;
}

export interface MergeOptions {
  /** Moves the image's version and the probes to the wanted ones. */
  readonly isUpgrade?: boolean;
  /** Keeps no edit. */
  readonly prune?: boolean;
  /** Whether an earlier config is known to have given this value. */
  wasConfigured?(field: Field): boolean;
}

/** A field whose present value does not mean what is wanted. */
export interface Difference extends Pick<Field, 'path' | 'name'> {
  /** `outdated` and `replaced` fields get the wanted value. A `kept` or `replaced` one is an edit. */
  readonly outcome: 'outdated' | 'kept' | 'replaced';
  /** Nothing if the file lacks the field. The value may be a secret. */
  readonly present: Field | undefined;
}

/** The wanted document with the edits that stay. */
export interface Merged<Document> {
  readonly document: Document;
  readonly differences: readonly Difference[];
}

/** How one field stands. */
export interface Standing extends Pick<Field, 'path' | 'name'> {
  readonly present: Field | undefined;
  readonly wanted: Field | undefined;
  /** The config or a patch gives it another value than the default. */
  readonly isSet: boolean;
  readonly isEdit: boolean;
}

/** `own` is for a field that differs from node to node by design. It stays, and is no difference. */
export type Outcome = Difference['outcome'] | 'own';

/** An edit stays, unless the config sets the same field. */
export function usualOutcome({ isEdit, isSet }: Standing, { prune }: MergeOptions): Outcome {
  if (!isEdit) return 'outdated';
  return isSet || prune ? 'replaced' : 'kept';
}

/** Decides each field that differs. The fields keep the present order, and new ones come last. */
export function mergeFields(
  { written, present, wanted, unset }: Versions<Fields>,
  { wasConfigured }: MergeOptions,
  decide: (standing: Standing) => Outcome,
): Merged<Field[]> & { readonly keepsAny: boolean } {
  const [document, differences]: [Field[], Difference[]] = [[], []];
  let keepsAny = false;
  for (const [key, { path, name }] of new Map([...present, ...wanted])) {
    const [here, there] = [present.get(key), wanted.get(key)];
    if (meanTheSame(here, there)) {
      document.push({ path, name, value: (there ?? here)?.value });
      continue;
    }
    const isEdit = !written.some((other) => meanTheSame(other.get(key), here)) && !(here && wasConfigured?.(here));
    const isSet = unset !== undefined && !meanTheSame(unset.get(key), there);
    const outcome = decide({ path, name, present: here, wanted: there, isEdit, isSet });
    const stays = outcome === 'kept' || outcome === 'own';
    const chosen = stays ? here : there;
    keepsAny ||= stays;
    if (chosen) document.push(chosen);
    if (outcome !== 'own') differences.push({ path, name, outcome, present: here });
  }
  return { document, differences, keepsAny };
}

export function mapVersions<From, To>(versions: Versions<From>, convert: (document: From) => To): Versions<To> {
  const { written, present, wanted, unset } = versions;
  return {
    written: written.map(convert),
    present: convert(present),
    wanted: convert(wanted),
    unset: unset === undefined ? undefined : convert(unset),
  };
}

/** Whether writing the merged document would change what the file means. */
export function isChanging({ differences }: Pick<Merged<unknown>, 'differences'>): boolean {
  return differences.some(({ outcome }) => outcome !== 'kept');
}
