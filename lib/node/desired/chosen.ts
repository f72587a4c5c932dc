// What someone chose in a stored config, as opposed to what it has by default.

import { isRecord, type RawDocument } from '../../base/yaml/value.js';
import { isNamedList, nameOfItem } from '../../model/config/overlay.js';
import { withZeroValues } from '../../model/schema/component-types.js';
import { documentOf, type Field, fieldsOf, keyOf, meaningOfField, meanTheSame } from './fields.js';

/** A component's config without its defaults and zero values. */
export function withoutDefaults(stored: RawDocument, defaults: RawDocument): RawDocument {
  const usual = fieldsOf(defaults);
  const isChosen = (field: Field): boolean => {
    const other = usual.get(keyOf(field.path));
    // An empty map, such as evictionHard, turns the component's own default off.
    if (isRecord(field.value)) return other === undefined;
    return meaningOfField(field) !== undefined && !meanTheSame(field, other);
  };
  return documentOf([...fieldsOf(withZeroValues(stored)).values()].filter(isChosen));
}

/** The names of the settings that `before` has beyond its defaults, and that a file does not mention. */
export function unmentioned(before: object, given: object, defaults: object = {}): string[] {
  const [own, mentioned, usual] = [before, given, defaults].map((document) =>
    fieldsOf(Object(keyed(document)), nameOf),
  );
  return [...(own ?? [])].flatMap(([key, field]) =>
    meaningOfField(field) === undefined ||
    meaningOfField(mentioned?.get(key)) !== undefined ||
    meanTheSame(field, usual?.get(key))
      ? []
      : [field.name],
  );
}

function keyed(value: unknown, key = ''): unknown {
  if (Array.isArray(value) && isNamedList(key))
    return Object.fromEntries(value.map((item) => [nameOfItem(item), true]));
  if (!isRecord(value)) return value;
  return Object.fromEntries(Object.entries(value).map(([name, field]) => [name, keyed(field, name)]));
}

function nameOf(path: readonly string[]): string {
  return isNamedList(path.at(-2) ?? '') ? `${path.slice(0, -1).join('.')}[${path.at(-1)}]` : path.join('.');
}
