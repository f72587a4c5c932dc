import { posix } from 'node:path';
import type { ExternalEtcd, HostPathMount } from '../config/resolved.js';
import { CA_FOLDERS } from './surroundings.js';

const SYSTEM_CERTIFICATES = '/etc/ssl/certs';

export function folderMount(name: string, path: string): HostPathMount {
  return { name, hostPath: path, mountPath: path, pathType: 'DirectoryOrCreate' };
}

function readOnlyFolder(name: string, path: string): HostPathMount {
  return { ...folderMount(name, path), readOnly: true };
}

export function kubeconfigMount(path: string): HostPathMount {
  return { name: 'kubeconfig', hostPath: path, mountPath: path, readOnly: true, pathType: 'FileOrCreate' };
}

/** The cluster's certificates, and those that the host trusts. */
export function certificateMounts(certificatesDir: string, caFolders: readonly string[]): HostPathMount[] {
  return [
    readOnlyFolder('k8s-certs', certificatesDir),
    readOnlyFolder('ca-certs', SYSTEM_CERTIFICATES),
    ...caFolders.map((path) => readOnlyFolder(path.slice(1).replaceAll('/', '-'), path)),
  ];
}

/** The fewest folders that hold external etcd's files, leaving out what {@link certificateMounts} covers. */
export function externalEtcdMounts(etcd: ExternalEtcd, certificatesDir: string): HostPathMount[] {
  const files = [etcd.caFile, etcd.certFile, etcd.keyFile];
  const folders = [...new Set(files.flatMap((file) => (file ? [posix.dirname(posix.normalize(file))] : [])))];
  const covered = [SYSTEM_CERTIFICATES, certificatesDir, ...CA_FOLDERS];
  return folders
    .filter((folder) => !covered.includes(folder))
    .filter((folder) => ![...covered, ...folders].some((parent) => folder.startsWith(`${parent}/`)))
    .sort()
    .map((folder, index) => readOnlyFolder(`etcd-certs-${index}`, folder));
}
