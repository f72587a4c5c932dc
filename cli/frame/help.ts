import yargs from 'yargs';
import { type Flags, globalFlags } from './flags.js';
import type { Located } from './locate.js';

const WIDEST = 120;

export async function helpFor({ command, path }: Located): Promise<string> {
  const name = path.join(' ');
  const children = command.children?.filter(({ hidden }) => !hidden) ?? [];
  const forms = [
    (command.run || children.length === 0) && [name, command.args?.usage, '[flags]'].filter(Boolean).join(' '),
    children.length > 0 && `${name} COMMAND`,
  ].filter(Boolean);
  const help = yargs()
    .scriptName('')
    .usage(`Usage: ${forms.join('\nOr:    ')}`)
    .locale('en')
    .help(false)
    .version(false)
    .wrap(Math.min(WIDEST, Math.max(60, process.stdout.columns || WIDEST)));
  for (const child of children) help.command(child.name, child.summary);
  const addFlags = (flags: Flags, group: string): void => {
    for (const [key, flag] of Object.entries(flags).sort(([a], [b]) => (a < b ? -1 : 1))) {
      const kind = flag.choices?.join('|') ?? flag.type;
      const notes = [kind !== 'boolean' && kind, flag.default && `default: ${flag.default}`].filter(Boolean);
      const describe = notes.length > 0 ? `${flag.help} (${notes.join('; ')})` : flag.help;
      help.option(key, { describe, group, hidden: flag.hidden, alias: flag.short === key ? [] : (flag.short ?? []) });
    }
  };
  addFlags(command.flags ?? {}, 'Flags:');
  addFlags(globalFlags, 'Global flags:');
  // yargs shows a one-letter name only as a short flag.
  const sections = [command.summary, command.description, (await help.getHelp()).replace(/^ {2}-v {5}/m, '  -v, --v')];
  return sections.filter(Boolean).join('\n\n');
}
