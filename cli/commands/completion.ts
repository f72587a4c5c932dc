import { defineCommand } from '../frame/command.js';
import { flagSpelt, flagsOf, locate } from '../frame/locate.js';
import { quoted, usageError } from '../frame/usage.js';
import { root } from './index.js';

// Both ask tkadm for the candidates, so they never go stale. Where it has none, the shell offers files.
const BASH = `_tkadm() {
  local IFS=$'\\n'
  COMPREPLY=($("\${COMP_WORDS[0]}" completion candidates -- "\${COMP_WORDS[@]:1:COMP_CWORD}" 2>/dev/null))
}
complete -o default -F _tkadm tkadm`;

const ZSH = `#compdef tkadm
_tkadm() {
  local -a found
  found=(\${(f)"$("\${words[1]}" completion candidates -- "\${(@)words[2,CURRENT]}" 2>/dev/null)"})
  if (( $#found )); then compadd -a found; else _files; fi
}
if [[ $funcstack[1] == _tkadm ]]; then _tkadm "$@"; else compdef _tkadm tkadm; fi`;

const SCRIPTS = new Map([
  ['bash', BASH],
  ['zsh', ZSH],
]);

/** What may follow the words so far, given the start of the next. */
async function candidatesAfter(words: readonly string[], start: string): Promise<readonly string[]> {
  const { command } = await locate(root, words);
  const flags = flagsOf(command);
  // Bash makes a word of the equals sign.
  const [, previous] = flagSpelt(flags, words.findLast((word) => word !== '=') ?? '') ?? [];
  if (previous && previous.type !== 'boolean') return previous.choices ?? [];
  if (start.startsWith('-')) return Object.keys(flags).flatMap((name) => (flags[name]?.hidden ? [] : `--${name}`));
  const children = command.children?.filter(({ hidden }) => !hidden) ?? [];
  return [...children.map(({ name }) => name), ...(command.args?.choices ?? [])];
}

const candidates = defineCommand({
  name: 'candidates',
  summary: 'Print what the last word could become, for the completion scripts',
  hidden: true,
  args: { usage: '-- WORD...', max: Number.POSITIVE_INFINITY },
  async run({ args, terminal }) {
    const start = args.at(-1) ?? '';
    for (const word of await candidatesAfter(args.slice(0, -1), start))
      if (word.startsWith(start)) terminal.print(word);
  },
});

export const command = defineCommand({
  description: 'To use it in this shell: source <(tkadm completion bash)',
  args: { usage: 'bash|zsh', min: 1, max: 1, choices: [...SCRIPTS.keys()] },
  children: [candidates],
  run({ args: [shell = ''], terminal }) {
    const script = SCRIPTS.get(shell);
    if (!script) throw usageError(`There is no completion for the shell ${quoted(shell)}`, 'Use bash or zsh.');
    terminal.print(script);
  },
});
