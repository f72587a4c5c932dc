import type { Config } from '../config/config.js';
import { DEFAULT_CRI_SOCKET } from '../config/node-defaults.js';
import type { ResolvedConfig } from '../config/resolved.js';
import { resolveInit } from './resolve.js';

/** A config, and what a host would otherwise be asked for. */
export interface ResolveConfigOptions {
  readonly config?: Config;
  /** The node's name, unless the config has one. */
  readonly hostname: string;
  /** The API server's address, unless the config has one. */
  readonly address?: string;
}

/**
 * The config that init's phases would read, defaulted and checked, without asking any host or network.
 * @throws `invalid-config`, with every problem in `problems`
 */
export function resolveConfig({ config = {}, hostname, address }: ResolveConfigOptions): ResolvedConfig {
  return resolveInit(config, { hostname, advertiseAddress: address, criSocket: DEFAULT_CRI_SOCKET }).config;
}
