import { TkadmError } from '../errors/error.js';
import type { ContainerRuntime } from './runtime.js';

export interface PullSettings {
  /** Leaves alone the images that the host already has. */
  readonly keepPresent: boolean;
  readonly serial: boolean;
}

/** Pulls what it can, and returns the failures in the images' order. */
export async function pullEach(
  runtime: ContainerRuntime,
  images: readonly string[],
  { keepPresent, serial }: PullSettings,
): Promise<TkadmError[]> {
  const unreachable = new Set<string>();

  async function pull(image: string): Promise<TkadmError[]> {
    const [registry = ''] = image.split('/');
    if (keepPresent && (await runtime.imageStatus(image).catch(() => undefined))) return [];
    if (unreachable.has(registry)) {
      const message = `Cannot pull ${image} either, with ${registry} out of reach`;
      return [new TkadmError({ code: 'registry-unreachable', message })];
    }
    try {
      await runtime.pullImage(image);
      return [];
    } catch (error) {
      if (!(error instanceof TkadmError)) throw error;
      if (error.code === 'registry-unreachable') unreachable.add(registry);
      return [error];
    }
  }

  if (!serial) return (await Promise.all(images.map(pull))).flat();
  const failures: TkadmError[] = [];
  for (const image of images) failures.push(...(await pull(image)));
  return failures;
}
