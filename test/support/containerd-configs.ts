import { join } from 'node:path';
import type { ExecutionContext } from 'ava';
import { valueAt } from '../../lib/base/yaml/value.js';
import { openCriConfig } from '../../lib/node/prepare/containerd/config.js';
import { readConfigFiles } from '../../lib/node/prepare/containerd/files.js';
import { applySettings } from '../../lib/node/prepare/containerd/settings.js';
import { readToml } from '../../lib/node/prepare/toml.js';
import { createFileReader } from '../../lib/ports/host/files.js';
import { createHost } from '../../lib/ports/host/local.js';
import { runCommand } from '../hosts/index.js';
import { writeTree } from '../hosts/tree.js';
import { scratchFolder } from './scratch.js';

const CRI = 'plugins."io.containerd.grpc.v1.cri"';
const RUNTIME = "plugins.'io.containerd.cri.v1.runtime'";
const PAUSE = 'mirror.test/pause:9';

/** Configs as people have them, by file name. Each sets `max_container_log_line_size`, if it has CRI settings. */
type Configs = Record<string, Record<string, string>>;

const FOR_BOTH: Configs = {
  'no file': {},
  'only comments': { 'config.toml': '# nothing yet' },
  "Docker's": { 'config.toml': '# Docker\n\ndisabled_plugins = ["cri"]\n\n#root = "/var/lib/containerd"\n' },
  'version 1 with other plugins': { 'config.toml': 'disabled_plugins = ["zfs", "cri"]\n[plugins.opt]\npath = "/x"\n' },
  'a packaged folder of plugins': {
    'config.toml': `version = 2\n[plugins]\n  [${CRI}]\n    max_container_log_line_size = 7\n    [${CRI}.cni]\n      bin_dir = "/usr/lib/cni"\n`,
  },
  'dotted keys and inline tables': {
    'config.toml': `version = 2\n[${CRI}]\nmax_container_log_line_size = 7\ncontainerd.runtimes.runc = { runtime_type = "io.containerd.runc.v2", options = { NoNewKeyring = true } }\n`,
  },
  'Windows line ends': { 'config.toml': `version = 2\r\n[${CRI}]\r\nmax_container_log_line_size = 7 # bytes\r\n` },
  'options without a type': {
    'config.toml': `version = 2\n[${CRI}]\nmax_container_log_line_size = 7\n[${CRI}.containerd.runtimes.runc.options]\nSystemdCgroup = true\n`,
  },
  'an import that overrides': {
    'config.toml': `version = 2\nimports = ["conf.d/a.toml"]\n[${CRI}]\nsandbox_image = "${PAUSE}"\n`,
    'conf.d/a.toml': `version = 2\ndisabled_plugins = ["io.containerd.grpc.v1.cri"]\n[${CRI}]\nmax_container_log_line_size = 7\nsandbox_image = "old"\n`,
  },
};

export const FOR_CONTAINERD_1: Configs = {
  ...FOR_BOTH,
  'version 1': { 'config.toml': '[plugins.cri]\nmax_container_log_line_size = 7\nsystemd_cgroup = true\n' },
  'an import that replaces the table': {
    'config.toml': `version = 2\nimports = ["FOLDER/conf.d/*.toml"]\n[${CRI}]\nsandbox_image = "${PAUSE}"\n`,
    'conf.d/a.toml': `[${CRI}]\nmax_container_log_line_size = 7\n`,
  },
};

export const FOR_CONTAINERD_2: Configs = {
  ...FOR_BOTH,
  'version 3': {
    'config.toml': `version = 3\n[${RUNTIME}]\nmax_container_log_line_size = 7\n[${RUNTIME}.cni]\nbin_dirs = ['/usr/lib/cni']\n`,
  },
  'imports that merge': {
    'config.toml': `version = 3\nimports = ['conf.d/*.toml']\n[${RUNTIME}]\nmax_container_log_line_size = 7\n`,
    'conf.d/a.toml': `version = 3\n[${RUNTIME}.containerd.runtimes.runc.options]\nSystemdCgroup = false\n`,
    'conf.d/b.toml': "version = 3\n[plugins.'io.containerd.cri.v1.images'.pinned_images]\nsandbox = 'old'\n",
  },
};

/** Edits each config, and its own default one, and asks the real program what it then reads. No daemon is started. */
export async function checkEditsWith(t: ExecutionContext, program: string, configs: Configs) {
  const defaults = await runCommand([program, 'config', 'default']);
  const isNew = Number(valueAt(readToml(defaults), ['version'])) >= 3;
  for (const [title, files] of Object.entries({ ...configs, 'the default': { 'config.toml': defaults } })) {
    const folder = await scratchFolder(t);
    const main = join(folder, 'config.toml');
    const texts = Object.entries(files).map(([name, text]) => [name, text.replace('FOLDER', folder)]);
    await writeTree(folder, Object.fromEntries(texts));
    const edit = async () => {
      const config = openCriConfig(await readConfigFiles(createFileReader(createHost()), main), defaults);
      applySettings(config, { pauseImage: PAUSE, cgroupDriver: 'systemd', cniFolders: ['/opt/cni/bin'] });
      await writeTree('/', Object.fromEntries(config.files().map(({ path, text }) => [path, text])));
      return config.files();
    };
    t.deepEqual(await edit(), await edit(), `${title}: a second edit changes nothing`);

    const dump = readToml(await runCommand([program, '--config', main, 'config', 'dump']));
    const at = (...path: string[]) => valueAt(dump, path);
    const cri = ['plugins', isNew ? 'io.containerd.cri.v1.runtime' : 'io.containerd.grpc.v1.cri'];
    const runc = [...cri, 'containerd', 'runtimes', 'runc'];
    const found = {
      isDisabled: /cri/.test(String(at('disabled_plugins'))),
      pause: isNew
        ? at('plugins', 'io.containerd.cri.v1.images', 'pinned_images', 'sandbox')
        : at(...cri, 'sandbox_image'),
      type: at(...runc, 'runtime_type'),
      isSystemd: at(...runc, 'options', 'SystemdCgroup'),
      hasOldKey: at(...cri, 'systemd_cgroup') === true,
      cni: String(at(...cri, 'cni', 'bin_dir') || at(...cri, 'cni', 'bin_dirs')),
      keepsOwnSetting: at(...cri, 'max_container_log_line_size') === 7,
    };
    const wanted = {
      isDisabled: false,
      pause: PAUSE,
      type: 'io.containerd.runc.v2',
      isSystemd: true,
      hasOldKey: false,
    };
    const keepsOwnSetting = Object.values(files).join().includes('size = 7');
    t.deepEqual(found, { ...wanted, cni: '/opt/cni/bin', keepsOwnSetting }, title);
  }
}
