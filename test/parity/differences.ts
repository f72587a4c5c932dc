import { isDeepStrictEqual } from 'node:util';

/** One line for each place where what the two tools made differs. */
export function differences(kubeadm: unknown, tkadm: unknown, path = ''): string[] {
  if (isDeepStrictEqual(kubeadm, tkadm)) return [];
  if (!isContainer(kubeadm) || !isContainer(tkadm) || Array.isArray(kubeadm) !== Array.isArray(tkadm)) {
    return [`${path}: kubeadm ${JSON.stringify(kubeadm)}, tkadm ${JSON.stringify(tkadm)}`];
  }
  const keys = new Set([...Object.keys(kubeadm), ...Object.keys(tkadm)]);
  return [...keys].flatMap((key) => differences(kubeadm[key], tkadm[key], path ? `${path} > ${key}` : key));
}

function isContainer(value: unknown): value is Record<string, unknown> {
  return typeof value === 'object' && value !== null;
}
