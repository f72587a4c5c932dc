import type { Config } from './config.js';

/** Whether a field path is `ancestor` or lies beneath it. */
export function isWithin(path: string, ancestor: string): boolean {
  return path.startsWith(ancestor) && /^$|^[.[]/.test(path.slice(ancestor.length));
}

/**
 * `file:line:column` of a field such as `cluster.apiServer.certSANs[1]`, or of the nearest part around it that the
 * file has. Nothing for a value that a flag or a program gave.
 */
export function locate({ source }: Pick<Config, 'source'>, fieldPath: string): string | undefined {
  if (!source || source.overridden?.some((path) => isWithin(fieldPath, path))) return undefined;
  for (let path = fieldPath; path !== ''; path = path.slice(0, Math.max(0, path.search(/[.[][^.[]*$/)))) {
    if (Object.hasOwn(source.positions, path)) return source.positions[path];
  }
  return undefined;
}
