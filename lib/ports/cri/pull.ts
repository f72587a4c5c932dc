import { TkadmError } from '../../base/errors/error.js';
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
  async function pull(image: string): Promise<TkadmError[]> {
    if (keepPresent && (await runtime.imageStatus(image).catch(() => undefined))) return [];
    try {
      await runtime.pullImage(image);
      return [];
    } catch (error) {
      if (!(error instanceof TkadmError)) throw error;
      return [error];
    }
  }

  if (!serial) return (await Promise.all(images.map(pull))).flat();
  const failures: TkadmError[] = [];
  for (const image of images) failures.push(...(await pull(image)));
  return failures;
}
