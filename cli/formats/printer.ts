import { dumpYaml } from '../../lib/base/yaml/dump.js';
import type { Invocation } from '../frame/command.js';
import { text, toggle } from '../frame/flags.js';
import { readNamedFile } from '../frame/host.js';
import { quoted, usageError } from '../frame/usage.js';
import { compileGoTemplate } from './go-template.js';
import { compileJsonPath } from './jsonpath.js';
import type { Render } from './template.js';

const FORMATS =
  'text, json, yaml, go-template=T, template=T, jsonpath=T, jsonpath-as-json=T, go-template-file=F, templatefile=F or jsonpath-file=F';

/** The flags of a command that prints objects as kubeadm's do. */
export const printerFlags = {
  output: text(`The format: ${FORMATS}`, { short: 'o', default: 'text' }),
  'allow-missing-template-keys': toggle('Let a template name a field that is not there', { default: 'true' }),
  'show-managed-fields': toggle('Changes nothing, as these objects have no managed fields'),
};

/** Prints objects of one kind in the chosen format, or else `text`. */
export type Printer = (output: { kind: string; objects: readonly object[]; text: string }) => void;

/** Call it before the work, so that a wrong format fails first. */
export async function printerFor(invocation: Invocation<typeof printerFlags>): Promise<Printer> {
  const { flags, terminal } = invocation;
  const { output = 'text' } = flags;
  if (output === 'text') return ({ text }) => terminal.print(text);
  const render = await rendererFor(output, invocation);
  return ({ kind, objects }) => {
    const typed = objects.map((object) => ({ kind, apiVersion: 'output.kubeadm.k8s.io/v1alpha3', ...object }));
    // Through JSON, so that a template sees the fields that -o json shows.
    const texts = typed.map((object) => render(JSON.parse(JSON.stringify(object))));
    terminal.write(texts.join(output === 'yaml' ? '---\n' : ''));
  };
}

async function rendererFor(output: string, { flags, session }: Invocation<typeof printerFlags>): Promise<Render> {
  if (output === 'json') return (object) => `${JSON.stringify(object, null, 4)}\n`;
  if (output === 'yaml') return dumpYaml;
  const [, format, argument] =
    /^((?:go-template|jsonpath)(?:-file)?|template(?:file)?|jsonpath-as-json)(?:=(.*))?$/s.exec(output) ?? [];
  if (format === undefined) throw usageError(`Unknown output format ${quoted(output)}`, `Use ${FORMATS}.`);
  if (!argument) throw usageError(`-o ${format} needs a template`, `Write -o ${format}=...`);
  const template = format.endsWith('file') ? (await readNamedFile(argument, session))?.toString() : argument;
  if (template === undefined) throw usageError(`There is no template file ${argument}`);
  const allowsMissing = flags['allow-missing-template-keys'] ?? true;
  return format.startsWith('jsonpath')
    ? compileJsonPath(template, { allowsMissing, asJson: format === 'jsonpath-as-json' })
    : compileGoTemplate(template, { allowsMissing });
}
