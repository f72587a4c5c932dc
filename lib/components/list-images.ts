import type { Config } from '../config/config.js';
import { resolveCluster } from '../config/resolve.js';
import { validateConfig } from '../config/validate.js';
import { defaultVersion } from '../node/default-version.js';
import { reportWarnings } from '../node/found-defaults.js';
import { type Session, type SessionOptions, withSession } from '../workflow/session.js';
import { requiredImages } from './images.js';

/** Whose images to name. */
export interface ListImagesOptions extends SessionOptions {
  readonly config?: Config;
}

/** The images that a control-plane node needs. The Kubernetes version is settled as it is for init. */
export function listImages({ config = {}, ...options }: ListImagesOptions = {}): Promise<string[]> {
  return withSession(options, (session) => imagesFor(config, session));
}

export async function imagesFor(config: Config, { host, gate: { report, signal } }: Session): Promise<string[]> {
  const found = await defaultVersion({ host, report, signal }, config);
  const kubernetesVersion = found ?? config.cluster?.kubernetesVersion;
  const given = { ...config.cluster, kubernetesVersion };
  reportWarnings(report, validateConfig({ cluster: given, source: config.source }));
  return requiredImages(resolveCluster(given, config.source));
}
