import { join } from 'node:path';
import { eventually } from './eventually.js';
import type { TestHost } from './host.js';
import { machineFiles } from './install/machine-disks.js';
import { programPath } from './install/programs.js';
import { onHost } from './places.js';

const PORT = 8000;

/** What a machine without the internet installs from. */
export interface Mirror {
  /** A line for /etc/apt/sources.list. */
  aptSource: string;
  /** The URL of a folder with `kubelet` and `kubelet.sha256`. */
  programs: string;
}

/** Serves Debian's packages for the virtual machine, and the kubelet, from `host`. */
export async function startMirror(host: TestHost): Promise<Mirror> {
  await host.sh(`
    mkdir -p /srv/mirror/programs
    cd /srv/mirror
    ln -s ${onHost(join(await machineFiles(), 'mirror'))} debian
    ln -s ${onHost(await programPath('kubelet'))} programs/kubelet
    sha256sum programs/kubelet | head -c 64 >programs/kubelet.sha256
    systemd-run --unit=mirror busybox httpd -f -p ${PORT} -h /srv/mirror`);
  await eventually(() => host.run(['ss', '-Hltn', `sport = :${PORT}`]), { what: 'the mirror', interval: 100 });
  const url = `http://${host.ipv4}:${PORT}`;
  return { aptSource: `deb [trusted=yes] ${url}/debian ./\n`, programs: `${url}/programs` };
}
