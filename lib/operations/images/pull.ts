import { TkadmError } from '../../base/errors/error.js';
import { type SessionOptions, withSession } from '../../engine/session.js';
import type { Config } from '../../model/config/config.js';
import { withSocketScheme } from '../../model/config/node-defaults.js';
import { detectCriSocket } from '../../node/defaults/cri-socket.js';
import { pullEach } from '../../ports/cri/pull.js';
import { imagesFor } from './list.js';

/** What {@link pullImages} takes. */
export interface PullImagesOptions extends SessionOptions {
  /** `cluster` decides the images, and `init.nodeRegistration` the socket and whether they come one at a time. */
  readonly config?: Config;
}

/** Pulls a control plane's images through the container runtime, those that it has too, and returns their names. */
export function pullImages(options: PullImagesOptions = {}): Promise<string[]> {
  const { config = {} } = options;
  const { criSocket, imagePullSerial: serial = true } = config.init?.nodeRegistration ?? {};
  return withSession(options, async (session) => {
    const { host } = session;
    const images = await imagesFor(config, session);
    const runtime = host.runtime(criSocket ? withSocketScheme(criSocket) : await detectCriSocket(host));
    // A dead runtime is one failure, not one for each image.
    await runtime.version();
    const failures = await pullEach(runtime, images, { keepPresent: false, serial });
    if (failures.length === 0) return images;
    throw new TkadmError({
      code: 'image-pull-failed',
      message: `${failures.length} of ${images.length} images could not be pulled`,
      problems: failures.map(({ message, hint }) => ({ message, hint })),
    });
  });
}
