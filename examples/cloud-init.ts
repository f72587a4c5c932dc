// Writes cloud-init user data for three control planes, and one file for any number of workers. The machines' image
// must have tkadm, a kubelet and a container runtime. Run again, it writes the same files: node cloud-init.js DIR
import { existsSync } from 'node:fs';
import { mkdir, readFile, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { createPlan, createPlanSecrets } from 'tkadm/phases';

const folder = process.argv[2] ?? 'cloud-init';
const config = {
  cluster: { controlPlaneEndpoint: '192.0.2.10:6443', networking: { podSubnet: '10.244.0.0/16' } },
};

// The first step is the only random one. Keep its result where you keep other secrets.
const stored = join(folder, 'secrets.json');
await mkdir(folder, { recursive: true, mode: 0o700 });
if (!existsSync(stored))
  await writeFile(stored, JSON.stringify(await createPlanSecrets({ config })), { mode: 0o600, flag: 'wx' });

const plan = createPlan({
  secrets: JSON.parse(await readFile(stored, 'utf8')),
  config,
  controlPlanes: [1, 2, 3].map((n) => ({ name: `cp${n}`, address: `192.0.2.1${n}` })),
});

async function writeUserData(name: string, files: Record<string, string>, command: string[]): Promise<void> {
  const userData = {
    write_files: Object.entries(files).map(([path, content]) => ({ path, content, permissions: '0600' })),
    runcmd: [command],
  };
  // JSON is YAML too.
  await writeFile(join(folder, `${name}.yaml`), `#cloud-config\n${JSON.stringify(userData, null, 2)}\n`, {
    mode: 0o600,
  });
}

// Whoever reads this user data gets the key with the file. In production, fetch the key from a secret store instead.
const [FILE, KEY] = ['/run/tkadm/node.yaml', '/run/tkadm/certificate-key'];
for (const { name, file } of plan.nodes) {
  const command = ['tkadm', 'init', '--config', FILE, '--certificate-key-file', KEY, '--skip-token-print'];
  await writeUserData(name, { [FILE]: file, [KEY]: plan.certificateKey }, command);
}
await writeUserData('workers', { [FILE]: plan.anyWorker }, ['tkadm', 'join', '--config', FILE]);
