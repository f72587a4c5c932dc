import type { V1Pod } from '@kubernetes/client-node';
import { commandFields, commandOf, mainContainer, splitImage } from '../objects/containers.js';

/** What kubectl's patch types cannot change without fixing the whole command, or the image's version, for good. */
export interface ContainerPatch {
  readonly extraArgs?: readonly { readonly name: string; readonly value?: string }[];
  readonly withoutArgs?: readonly string[];
  readonly imageName?: string;
}

export function containerPatch(pod: V1Pod, { extraArgs = [], withoutArgs = [], imageName }: ContainerPatch): V1Pod {
  const main = mainContainer(pod);
  const { program, flags } = commandOf(main);
  if (!main || !flags) throw new Error('its command has no flags that can be changed');
  const dropped = [...withoutArgs, ...extraArgs.map(({ name }) => name)];
  const args = [
    ...flags.filter(({ name }) => !dropped.includes(name)),
    ...extraArgs.map(({ name, value = '' }) => ({ name, value })),
  ];
  const image = imageName ? imageName + splitImage(main.image ?? '').version : main.image;
  const patched = JSON.parse(JSON.stringify({ ...main, ...commandFields(program, args), image }));
  const containers = (pod.spec?.containers ?? []).map((container) => (container === main ? patched : container));
  return { ...pod, spec: { ...pod.spec, containers } };
}
