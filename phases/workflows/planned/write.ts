import { posix } from 'node:path';
import { TkadmError } from '../../../lib/base/errors/error.js';
import { type SessionOptions, withSession } from '../../../lib/engine/session.js';
import type { Plan } from './create.js';

/** What {@link writePlan} takes. */
export interface WritePlanOptions extends Omit<SessionOptions, 'kubeconfig'> {
  readonly plan: Plan;
  readonly directory: string;
}

/** Writes `certificate-key` and each node's `NAME.yaml` for their owner alone, and returns their paths. It replaces no file. */
export function writePlan({ plan, directory, ...options }: WritePlanOptions): Promise<string[]> {
  return withSession(options, async ({ host }) => {
    // The key goes first, so that of two runs at once, one stops before it has written anything.
    const files = [
      { name: 'certificate-key', text: `${plan.certificateKey}\n` },
      ...plan.nodes.map(({ name, file }) => ({ name: `${name}.yaml`, text: file })),
    ];
    const present = (await host.list(directory)) ?? [];
    const taken = files.map(({ name }) => name).filter((name) => present.includes(name));
    if (taken.length > 0) {
      throw new TkadmError({
        code: 'plan-exists',
        message: `Nothing was written: ${directory} already has ${taken.join(', ')}`,
        hint: "They may be the only copy of a cluster's keys. Choose another folder.",
      });
    }
    await host.ensureDirectory({ path: directory, mode: 0o700 });
    for (const { name, text } of files) {
      async function* content(): AsyncGenerator<Uint8Array> {
        yield Buffer.from(text);
      }
      await host.writeStream({ path: posix.join(directory, name), mode: 0o600, exclusive: true, content });
    }
    return files.map(({ name }) => posix.join(directory, name));
  });
}
