// The container that a component's pod is about, and its command line.

import type { V1Container, V1Pod } from '@kubernetes/client-node';

type PodLike = Pick<V1Pod, 'metadata' | 'spec'>;

/** A flag without its dashes. */
interface Flag {
  readonly name: string;
  readonly value: string;
}

/** The component's own container. A patch or an edit may have put another before it. */
export function mainContainer(pod: PodLike | undefined): V1Container | undefined {
  const containers = Array.isArray(pod?.spec?.containers) ? pod.spec.containers : [];
  const name = pod?.metadata?.labels?.component ?? pod?.metadata?.name;
  return containers.find((container) => container?.name === name) ?? containers[0];
}

/** The flags among a command's words, in any of the spellings that Go takes. One without a value is on. */
export function parseFlags(words: readonly string[]): Flag[] {
  const isFlag = (word = '--'): boolean => /^-\D/.test(word);
  return words.flatMap((word, index) => {
    const [, name, value] = (isFlag(word) && /^--?([^=-][^=]*)(?:=(.*))?$/s.exec(word)) || [];
    const next = words[index + 1];
    return name ? [{ name, value: value ?? (next === undefined || isFlag(next) ? 'true' : next) }] : [];
  });
}

export function flagWords(flags: readonly Flag[]): string[] {
  return flags.map(({ name, value }) => `--${name}=${value}`);
}

/**
 * A container's command: the words up to the program that it is named after, and that program's flags. A command that
 * has no such word, such as `sh -c '...'`, is all program, and its flags cannot be changed.
 */
export function commandOf(container: V1Container | undefined): { program: string[]; flags: Flag[] | undefined } {
  const words = [...(container?.command ?? []), ...(container?.args ?? [])];
  // Without a command, the image names the program.
  if (!container?.command) return { program: [], flags: parseFlags(words) };
  const end = words.findIndex((word) => /^[^\s-]\S*$/.test(word) && word.split('/').at(-1) === container.name) + 1;
  if (end > 0) return { program: words.slice(0, end), flags: parseFlags(words.slice(end)) };
  const isPlain = words.slice(1).every((word) => word.startsWith('--'));
  return isPlain ? { program: words.slice(0, 1), flags: parseFlags(words) } : { program: words, flags: undefined };
}

/** The container fields that run a program with these flags. */
export function commandFields(
  program: readonly string[],
  flags: readonly Flag[],
): Pick<V1Container, 'command' | 'args'> {
  return program.length > 0
    ? { command: [...program, ...flagWords(flags)], args: undefined }
    : { command: undefined, args: flagWords(flags) };
}

/** An image's registry and name, and the rest: its tag and digest, with the `:` or `@` before them. */
export function splitImage(image: string): { name: string; version: string } {
  const [version = ''] = /(:[^:/@]+)?(@.*)?$/.exec(image) ?? [];
  return { name: image.slice(0, image.length - version.length), version };
}
