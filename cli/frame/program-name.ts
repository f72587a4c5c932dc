import { basename } from 'node:path';

/** Whether the program was started through a link or a copy named kubeadm, as by a script that was written for that. */
export function isCalledKubeadm(): boolean {
  return basename(process.argv[1] ?? '') === 'kubeadm';
}

/** A tkadm command under the name that the caller looks for in the output, and can run. */
export function underOwnName(command: string): string {
  return isCalledKubeadm() ? command.replace(/^tkadm /, 'kubeadm ') : command;
}
