import { eventually } from './eventually.js';
import type { TestHost } from './host.js';
import { programPath } from './install/programs.js';
import { registryStore } from './install/registry-store.js';
import { onHost } from './places.js';
import { KUBERNETES_VERSION } from './support.js';

const PORT = 5000;
const INNER_PORT = 5001;
const FAILURES_FILE = '/run/registry/failures';
const LOG_FILE = '/run/registry/requests';

/** The registries that the test images are named after. */
const NAMES = ['registry.k8s.io', 'lab.test'];

/** A request that the registry has answered. */
export interface RegistryRequest {
  method: string;
  path: string;
  status: number;
}

/** An image registry on the test network. */
export interface Registry {
  /** Makes these hosts' containerd pull the test images from here. It needs no restart. */
  serve(...clients: Pick<TestHost, 'writeFile'>[]): Promise<void>;
  /** Answers this many requests with 503, from now on. `Infinity` fails them all, and 0 ends the fault. */
  failNext(count: number): Promise<void>;
  /** Every request so far, oldest first. */
  requests(): Promise<RegistryRequest[]>;
}

/** Runs a real registry on `host`, until that is switched off, with the images of one Kubernetes version. */
export async function startRegistry(host: TestHost, { version = KUBERNETES_VERSION } = {}): Promise<Registry> {
  const config = {
    version: '0.1',
    storage: {
      filesystem: { rootdirectory: onHost(await registryStore(version)) },
      maintenance: { readonly: { enabled: true }, uploadpurging: { enabled: false } },
    },
    http: { addr: `127.0.0.1:${INNER_PORT}` },
  };
  await host.writeFile('/run/registry/config.yaml', JSON.stringify(config));
  await host.writeFile(FAILURES_FILE, '0');
  await host.writeFile(LOG_FILE, '');
  await host.sh(`
    systemd-run --unit=registry ${onHost(await programPath('docker-registry'))} serve /run/registry/config.yaml
    systemd-run --unit=registry-front /opt/bin/node /src/dist/test/hosts/registry-front.js \\
      ${PORT} ${INNER_PORT} ${FAILURES_FILE} ${LOG_FILE}`);
  for (const port of [PORT, INNER_PORT]) {
    const what = `the registry to listen on port ${port}`;
    await eventually(() => host.run(['ss', '-Hltn', `sport = :${port}`]), { what, timeout: 30_000, interval: 100 });
  }
  return {
    async serve(...clients): Promise<void> {
      // containerd 1.6 ignores a file that has no `host` table.
      const hosts = `server = "http://${host.ipv4}:${PORT}"\n[host]\n`;
      for (const client of clients) {
        for (const name of NAMES) await client.writeFile(`/etc/containerd/certs.d/${name}/hosts.toml`, hosts);
      }
    },
    failNext: (count) => host.writeFile(FAILURES_FILE, String(count)),
    requests: async () => ((await host.readFile(LOG_FILE)).match(/.+/g) ?? []).map((line) => JSON.parse(line)),
  };
}
