import { boolYaml11Tag, CORE_SCHEMA, defineScalarTag, mergeTag, NOT_RESOLVED, type Schema } from 'js-yaml';

const INTEGER = /^([-+]?)(0x[\da-f]+|0o[0-7]+|0b[01]+|0[0-7]*|[1-9]\d*)$/i;
const FLOAT = /^[-+]?(\.\d+|\d+(\.\d*)?)(e[-+]?\d+)?$/i;

/** The number that Go's YAML reader takes a plain scalar for, with `0644` in octal and `1_000` a thousand. */
export function goNumber(text: string): number | undefined {
  if (!/^[-+.\d]/.test(text)) return undefined;
  const digits = text.replaceAll('_', '');
  const [, sign, magnitude] = INTEGER.exec(digits) ?? [];
  if (magnitude !== undefined) {
    const value = Number(magnitude.replace(/^0(?=\d)/, '0o'));
    return sign === '-' ? 0 - value : value;
  }
  return FLOAT.test(digits) && Number.isFinite(Number(digits)) ? Number(digits) : undefined;
}

/** Scalars as Kubernetes reads them: YAML 1.1 booleans, Go's numbers, merge keys, and dates left as text. */
export function goSchema(): Schema {
  const numbers = ['int', 'float'].map((name) =>
    defineScalarTag(`tag:yaml.org,2002:${name}`, {
      implicit: true,
      resolve: (text) => goNumber(text) ?? NOT_RESOLVED,
      identify: () => false,
    }),
  );
  return CORE_SCHEMA.withTags(boolYaml11Tag, mergeTag, numbers);
}
