import type { CgroupDriver } from '../../../ports/cri/runtime.js';
import type { CriConfig } from './config.js';
import { stringsAt } from './files.js';

/** What a node needs of containerd. What is left out stays as it is. */
export interface ContainerdSettings {
  readonly pauseImage?: string;
  readonly cgroupDriver?: CgroupDriver;
  readonly cniFolders?: readonly string[];
}

const RUNC = 'io.containerd.runc.v2';
const RUNTIMES = ['containerd', 'runtimes'];
const BIN_DIR = ['cni', 'bin_dir'];
const BIN_DIRS = ['cni', 'bin_dirs'];

/** Turns the CRI on, and edits the keys whose values differ. */
export function applySettings(config: CriConfig, { pauseImage, cgroupDriver, cniFolders }: ContainerdSettings): void {
  config.enable();
  if (pauseImage && config.get('sandbox') !== pauseImage) config.set('sandbox', pauseImage);
  if (cgroupDriver) setCgroupDriver(config, cgroupDriver === 'systemd');
  if (cniFolders) setCniFolders(config, cniFolders);
}

/** Where containerd looks for CNI plugins. */
export function cniFoldersOf(config: CriConfig): string[] {
  const lists = [config.written(BIN_DIR), config.written(BIN_DIRS), config.get(BIN_DIR), config.get(BIN_DIRS)];
  return lists.map((list) => stringsAt(list, [])).find((folders) => folders.length > 0) ?? [];
}

function setCniFolders(config: CriConfig, folders: readonly string[]): void {
  if (cniFoldersOf(config).join() === folders.join()) return;
  // containerd refuses a config that has both keys.
  const isList = !config.written(BIN_DIR) && stringsAt(config.get(BIN_DIRS), []).length > 0;
  if (isList) config.set(BIN_DIRS, folders);
  else config.set(BIN_DIR, folders[0] ?? '');
}

/** Every runtime of runc's kind, such as crun or NVIDIA's, must agree with the kubelet. */
function setCgroupDriver(config: CriConfig, isSystemd: boolean): void {
  const usual = config.get(['containerd', 'default_runtime_name']) || 'runc';
  for (const name of new Set([String(usual), ...config.names(RUNTIMES)])) {
    const [type, option] = [
      [...RUNTIMES, name, 'runtime_type'],
      [...RUNTIMES, name, 'options', 'SystemdCgroup'],
    ];
    if (!/^io\.containerd\.runc\./.test(String(config.get(type) || (name === 'runc' && RUNC)))) continue;
    const differs = (config.get(option) === true) !== isSystemd;
    // In containerd 1, a runtime's table replaces the default one, and pods do not start without the type.
    if (!config.written(type) && (differs || (config.dropsDefaults && config.names(RUNTIMES).includes(name))))
      config.set(type, RUNC);
    if (differs) config.set(option, isSystemd);
    // This older key, which is easily taken for the other, keeps the CRI from starting with runc.
    if (config.written(['systemd_cgroup']) === true && name === usual) config.set(['systemd_cgroup'], false);
  }
}
