import { existsSync } from 'node:fs';
import { appendFile, chmod, mkdir, mkdtemp, readFile, rm, writeFile } from 'node:fs/promises';
import { dirname, join } from 'node:path';
import { allFinished, runCommand } from './command.js';
import { eventually } from './eventually.js';
import type { TestHost } from './host.js';
import { sshPackagesDirectory } from './install/ssh-packages.js';
import { onSwitch } from './network.js';
import { onHost, STATE_DIRECTORY } from './places.js';
import { type Tree, writeTree } from './tree.js';

const OPS_ID = 2000;
/** Debian's, which has nothing of the hosts' /opt/bin. */
const SECURE_PATH = '/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin';
const PERMIT_ALL = ['auth', 'account', 'session'].map((step) => `${step} required pam_permit.so\n`).join('');

interface KeyPair {
  secret: string;
  public: string;
}

/** One for all clients, so that hosts and clients can be added by later calls. */
let clientKey: Promise<KeyPair> | undefined;

/**
 * Runs a real sshd on `servers`, also after a power cut. They get a user `ops`, who may use sudo without a password.
 * On each of `clients`, root can then run `ssh ops@cp1` or `ssh ops@ADDRESS`, and log in as root too.
 * Call it again to add servers or clients. A host may be both.
 */
export async function startSsh(
  servers: readonly TestHost[],
  { clients = [] }: { clients?: readonly TestHost[] } = {},
): Promise<void> {
  clientKey ??= createKeyPair();
  const key = await clientKey;
  await allFinished(servers.map((server) => startServer(server, key)));
  for (const client of clients) {
    const folder = join(client.rootDirectory, 'root/.ssh');
    await writeClient(folder, key, servers);
    await writeFile(join(folder, 'config'), 'Include servers/*\n');
  }
}

/** Options for `connectHost` by which the test's own process reaches a host that `startSsh` has set up. */
export function sshOptions(server: TestHost, user = 'ops'): { ssh: string; sshArguments: string[] } {
  return { ssh: `${user}@${server.name}`, sshArguments: ['-F', join(outsideFolder(server), 'config')] };
}

/** Beside the host's disk, so that it goes with the host. */
function outsideFolder(server: TestHost): string {
  return join(dirname(server.rootDirectory), 'ssh');
}

async function createKeyPair(): Promise<KeyPair> {
  const folder = await mkdtemp(join(STATE_DIRECTORY, 'key-'));
  const file = join(folder, 'key');
  await runCommand(['ssh-keygen', '-q', '-t', 'ed25519', '-N', '', '-C', 'test', '-f', file]);
  const pair = { secret: await readFile(file, 'utf8'), public: await readFile(`${file}.pub`, 'utf8') };
  await rm(folder, { recursive: true });
  return pair;
}

async function startServer(server: TestHost, key: KeyPair): Promise<void> {
  const root = server.rootDirectory;
  if (existsSync(join(root, 'etc/ssh/host_key'))) return;
  await writeTree(root, serverFiles(key));
  await chmod(join(root, 'etc/sudoers'), 0o440);
  await addUser(root, 'sshd', OPS_ID + 1, '/run/sshd:/usr/sbin/nologin');
  await addUser(root, 'ops', OPS_ID, '/home/ops:/bin/bash');
  await server.sh(`
    chown ops: /home/ops
    ssh-keygen -q -t ed25519 -N '' -f /etc/ssh/host_key
    systemctl enable --now sshd`);
  await eventually(() => server.run(['ss', '-Hltn', 'sport = :22']), { what: 'sshd to listen', interval: 50 });

  const folder = outsideFolder(server);
  await writeClient(folder, key, [server]);
  const config = `Include ${folder}/servers/*
IdentityFile ${folder}/id_ed25519
IdentityAgent none
UserKnownHostsFile ${folder}/known_hosts
ProxyCommand ${onSwitch('busybox', 'nc', '%h', '%p').join(' ')}
`;
  await writeFile(join(folder, 'config'), config);
}

/** The host's users are a copy of this machine's, which may have one of that name. */
async function addUser(root: string, name: string, id: number, homeAndShell: string): Promise<void> {
  const entries = { passwd: `${name}:*:${id}:${id}::${homeAndShell}\n`, group: `${name}:x:${id}:\n` };
  for (const [file, entry] of Object.entries(entries)) {
    const path = join(root, 'etc', file);
    const others = (await readFile(path, 'utf8')).replace(new RegExp(`^(${name}:|[^:]*:[^:]*:${id}:).*\n`, 'gm'), '');
    await writeFile(path, others + entry);
  }
}

function serverFiles(key: KeyPair): Tree {
  const packages = onHost(sshPackagesDirectory());
  const isUnpacked = (path: string): boolean => existsSync(join(sshPackagesDirectory(), path));
  // From OpenSSH 9.8 on, sshd is several programs.
  const helpers = Object.entries({ SshdSessionPath: 'sshd-session', SshdAuthPath: 'sshd-auth' })
    .filter(([, program]) => isUnpacked(`usr/lib/openssh/${program}`))
    .map(([setting, program]) => `${setting} ${packages}/usr/lib/openssh/${program}\n`);
  return {
    'home/ops': { folder: true },
    // Without an entry, systemd calls these accounts locked, and sshd refuses them.
    'etc/shadow': 'root:*:::::::\nnobody:*:::::::\n',
    'etc/ssh/authorized_keys': key.public,
    'etc/ssh/sshd_config': `HostKey /etc/ssh/host_key
AuthorizedKeysFile /etc/ssh/authorized_keys
PasswordAuthentication no
KbdInteractiveAuthentication no
SetEnv PATH=/opt/bin:/usr/local/bin:/usr/bin:/bin
${helpers.join('')}`,
    // sudo looks for its libraries in /usr/libexec, which is the host's own and empty at each boot.
    'opt/sshd/start': `#!/bin/sh -e
mkdir -p /run/sshd
cp -rn ${packages}/usr/libexec/sudo /usr/libexec/
install -m 4755 ${packages}/usr/bin/sudo /usr/libexec/sudo/sudo
export LD_LIBRARY_PATH=$(dirname ${packages}/usr/lib/*/libwrap.so.0)
exec ${packages}/usr/sbin/sshd -D -e -f /etc/ssh/sshd_config
`,
    'opt/bin/sudo': { link: '/usr/libexec/sudo/sudo' },
    'opt/bin/tcsh': { link: `${packages}/${isUnpacked('bin/tcsh') ? 'bin' : 'usr/bin'}/tcsh` },
    'etc/systemd/system/sshd.service': '[Service]\nExecStart=/opt/sshd/start\n[Install]\nWantedBy=multi-user.target\n',
    'etc/pam.d/sudo': PERMIT_ALL,
    'etc/sudoers': `Defaults env_reset, use_pty, !fqdn, secure_path="${SECURE_PATH}"\n@includedir /etc/sudoers.d\n`,
    'etc/sudoers.d/ops': 'ops ALL=(ALL) NOPASSWD: ALL\n',
  };
}

/** Fills a folder like ~/.ssh. A server may have taken the name or address of an earlier one. */
async function writeClient(folder: string, key: KeyPair, servers: readonly TestHost[]): Promise<void> {
  await mkdir(join(folder, 'servers'), { recursive: true, mode: 0o700 });
  await writeFile(join(folder, 'id_ed25519'), key.secret, { mode: 0o600 });
  const knownHosts = join(folder, 'known_hosts');
  await appendFile(knownHosts, '');
  for (const { name, ipv4, ipv6, rootDirectory } of servers) {
    await writeFile(join(folder, 'servers', name), `Host ${name}\n  HostName ${ipv4}\n`);
    const others = (await readFile(knownHosts, 'utf8')).split(/(?<=\n)/).filter((line) => !line.startsWith(`${ipv4},`));
    const hostKey = await readFile(join(rootDirectory, 'etc/ssh/host_key.pub'), 'utf8');
    await writeFile(knownHosts, `${others.join('')}${ipv4},${ipv6} ${hostKey}`);
  }
}
