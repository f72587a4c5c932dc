import { createReadStream } from 'node:fs';
import { buffer } from 'node:stream/consumers';
import { codeOf, messageOf, type Problem, TkadmError } from '../../base/errors/error.js';
import { parseYamlDocuments, YAML_LIMITS, type YamlDocument } from '../../base/yaml/parse.js';
import { decodeText } from '../../base/yaml/text.js';
import type { Config, ConfigSource } from '../config/config.js';
import { firstProblems, invalidConfig, Report } from '../config/report.js';
import type { DocumentName } from '../schema/documents.js';
import { checkDocument } from '../validation/check.js';
import { checkComponentFields, dropEmptyKubeletFields, withComponentFields } from '../validation/component-fields.js';
import { convertToCurrent, type Draft } from './convert.js';
import { identify } from './identify.js';
import { checkDocuments } from './validate.js';

/** How a config is read. */
export interface ParseConfigOptions {
  /** Names the text in positions. */
  readonly file?: string;
  /** Refuse unknown and repeated fields and unknown documents, which are otherwise in `source.warnings`. */
  readonly strict?: boolean;
}

interface Reading extends Draft {
  readonly report: Report;
  readonly strict: boolean;
  readonly migrating: boolean;
}

const MIGRATE_HINT = 'Convert the file with `tkadm config migrate --old-config FILE`.';

const READ_FAILURES: Readonly<Record<string, string>> = {
  ENOENT: 'there is no such file',
  EISDIR: 'it is a directory',
  EACCES: 'permission is denied',
};

function documentsOf(input: string | Uint8Array, file: string): YamlDocument[] {
  try {
    return parseYamlDocuments(typeof input === 'string' ? input : decodeText(input), file);
  } catch (error) {
    throw error instanceof TkadmError ? invalidConfig(error.problems, file) : error;
  }
}

function checkApiVersion({ report, migrating }: Reading, name: DocumentName, apiVersion: string): void {
  if (migrating) return;
  const path = `${name}.apiVersion`;
  if (apiVersion.endsWith('/v1beta2')) report.error(path, `${apiVersion} can only be migrated`, MIGRATE_HINT);
  const toldOnce = report.warnings.some(({ hint }) => hint === MIGRATE_HINT);
  if (apiVersion.endsWith('/v1beta3') && !toldOnce) report.warn(path, `${apiVersion} is deprecated`, MIGRATE_HINT);
}

function addDocument(reading: Reading, document: YamlDocument): void {
  const { documents, positions, report, strict } = reading;
  const doubts = strict ? report.errors : report.warnings;
  const identity = identify(document);
  if ('problem' in identity) {
    (identity.foreign ? doubts : report.errors).push(identity.problem);
    return;
  }
  const { name, type, value } = identity;
  if (documents[name]) {
    const message = `this is a second ${type.kind}, after the one at ${positions[name]}`;
    report.errors.push({ location: document.positions.get('kind'), subject: 'kind', message, hint: 'Merge the two.' });
    return;
  }
  for (const [path, location] of document.positions) positions[path ? `${name}.${path}` : name] = location;
  for (const { path, location } of document.repeatedKeys) {
    const problem = report.problem(`${name}.${path}`, 'is given more than once, and only the last counts');
    // Two documents run together would otherwise be read as the second one alone.
    if (path === 'kind') report.errors.push({ ...problem, location, hint: 'Put a line of --- between documents.' });
    else doubts.push({ ...problem, location, hint: 'Keep one of them.' });
  }
  checkApiVersion(reading, name, type.apiVersion);
  checkComponentFields({ name, value, report, strict });
  if (name === 'kubelet') dropEmptyKubeletFields(value, report);
  documents[name] = checkDocument({ name, type: withComponentFields(type), value, report, strict });
}

/**
 * A file that is refused anyway also gets told of its wrong values. What it lacks is left out, since flags may
 * supply that, and a field of the wrong type was dropped.
 */
function wrongValues(config: Config, known: readonly Problem[]): Problem[] {
  const report = new Report(config.source);
  checkDocuments(config, report);
  const written = new Set(Object.keys(config.source?.positions ?? {}).map((path) => path.replace(/^\w+\./, '')));
  const told = new Set(known.map(({ subject }) => subject));
  return report.errors.filter(({ subject = '' }) => written.has(subject) && !told.has(subject));
}

/** As {@link parseConfig}. With `migrating`, v1beta2 is read too, and no version is called deprecated. */
export function readConfig(input: string | Uint8Array, options: ParseConfigOptions & { migrating?: boolean }): Config {
  const { file = '<config>', strict = false, migrating = false } = options;
  const source: ConfigSource & Pick<Draft, 'positions'> = { file, positions: {}, warnings: [] };
  const report = new Report(source);
  const reading: Reading = { documents: {}, positions: source.positions, report, strict, migrating };
  for (const document of documentsOf(input, file)) addDocument(reading, document);
  if (Object.keys(reading.documents).length === 0 && report.errors.length === 0) {
    const hint = '`tkadm config print init-defaults` prints a file to start from.';
    throw invalidConfig([...report.warnings, { location: file, message: 'holds no configuration', hint }], file);
  }
  convertToCurrent(reading);
  const config: Config = { ...reading.documents, source: { ...source, warnings: firstProblems(report.warnings) } };
  if (report.errors.length === 0) return config;
  throw invalidConfig([...report.errors, ...wrongValues(config, report.errors)], file);
}

/**
 * Reads kubeadm's config format, v1beta4 or v1beta3, from YAML or JSON. The result is what was written, without
 * defaults. Values are judged later, when a workflow or `validateConfig` has the whole config.
 * @throws `invalid-config`, with every problem in `problems`
 */
export function parseConfig(input: string | Uint8Array, options: ParseConfigOptions = {}): Config {
  return readConfig(input, { file: options.file, strict: options.strict });
}

/** The bytes of a config file. It stops just past the size limit, so that a device or a huge file is refused at once. */
export async function readConfigFile(path: string): Promise<Uint8Array> {
  const bytes = await buffer(createReadStream(path, { end: YAML_LIMITS.size })).catch((cause: unknown) => {
    const message = `cannot read the config file ${path}: ${READ_FAILURES[codeOf(cause) ?? ''] ?? messageOf(cause)}`;
    throw new TkadmError({ code: 'invalid-config', message, hint: 'Give the path of a readable YAML file.', cause });
  });
  if (bytes.length <= YAML_LIMITS.size) return bytes;
  throw invalidConfig(
    [{ location: path, message: `larger than the limit of ${YAML_LIMITS.size / 2 ** 20} MiB` }],
    path,
  );
}

/** Reads a config file of the machine that this program runs on. See {@link parseConfig}. */
export async function loadConfig(path: string, options: Pick<ParseConfigOptions, 'strict'> = {}): Promise<Config> {
  return parseConfig(await readConfigFile(path), { ...options, file: path });
}
