import { type Session, type SessionOptions, withSession } from '../../engine/session.js';
import { requiredImages } from '../../model/components/images.js';
import type { Config } from '../../model/config/config.js';
import { resolveCluster } from '../../model/documents/resolve.js';
import { validateConfig } from '../../model/documents/validate.js';
import { reportWarnings } from '../../node/defaults/found.js';
import { defaultVersion } from '../../node/defaults/version.js';

/** Whose images to name. */
export interface ListImagesOptions extends SessionOptions {
  readonly config?: Config;
}

/** The images that a control-plane node needs. The Kubernetes version is settled as it is for init. */
export function listImages({ config = {}, ...options }: ListImagesOptions = {}): Promise<string[]> {
  return withSession(options, (session) => imagesFor(config, session));
}

export async function imagesFor(config: Config, session: Session): Promise<string[]> {
  const found = await defaultVersion(session, config);
  const kubernetesVersion = found ?? config.cluster?.kubernetesVersion;
  const given = { ...config.cluster, kubernetesVersion };
  reportWarnings(session.report, validateConfig({ cluster: given, source: config.source }));
  return requiredImages(resolveCluster(given, config.source));
}
