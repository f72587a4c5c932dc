import { readFile } from 'node:fs/promises';
import type { ExecutionContext } from 'ava';
import { runCommand, type TestHost } from '../hosts/index.js';
import { slowPhases, VERSION_FLAG } from './control-planes.js';
import { tkadmJson } from './hosts.js';
import { scratchFolder } from './scratch.js';

type Roles = Partial<Record<'control-plane' | 'etcd' | 'worker', Record<string, string>>>;

/** Runs `config generate` here, and returns the key and each node's file. Addresses are by name. */
export async function generatePlan(t: ExecutionContext, endpoint: string, roles: Roles, ...flags: string[]) {
  const folder = await scratchFolder(t);
  const lists = Object.entries(roles).map(
    ([role, nodes]) => `--${role}=${Object.entries(nodes).map((node) => node.join('='))}`,
  );
  const command = ['config', 'generate', VERSION_FLAG, `--control-plane-endpoint=${endpoint}`, `--out-dir=${folder}`];
  await runCommand([process.execPath, 'dist/bin/tkadm.js', ...command, ...lists, ...flags]);
  const files: Record<string, string> = {};
  for (const name of Object.values(roles).flatMap(Object.keys))
    files[name] = await readFile(`${folder}/${name}.yaml`, 'utf8');
  const key = await readFile(`${folder}/certificate-key`, 'utf8');

  /** Runs a host's one command, whether or not it succeeds. */
  async function attempt(host: TestHost) {
    await host.writeFile('/root/node.yaml', files[host.name] ?? '');
    if (roles.worker?.[host.name]) return tkadmJson(host, 'join', '--config=/root/node.yaml');
    await host.writeFile('/root/key', key);
    return tkadmJson(host, 'init', '--config=/root/node.yaml', '--certificate-key-file=/root/key');
  }

  /** Runs the hosts' commands at once, and returns their results. It stops at the first that fails. */
  function start(context: ExecutionContext, ...hosts: TestHost[]) {
    return Promise.all(
      hosts.map(async (host) => {
        const { code, stdout, stderr, seconds, json } = await attempt(host);
        if (code !== 0) throw new Error(`${host.name} failed: ${stdout}${stderr}`);
        context.log(`${host.name} took ${seconds.toFixed(1)} s: ${slowPhases(json)}`);
        return { ...json, stderr };
      }),
    );
  }
  return { attempt, start };
}

/** The names of the Nodes that have a role's label. */
export async function nodesWithRole(controlPlane: TestHost, role: string): Promise<string> {
  const selector = `-l=node-role.kubernetes.io/${role}`;
  return controlPlane.kubectl('get', 'nodes', selector, '-o=jsonpath={.items[*].metadata.name}');
}

export function clusterId(controlPlane: TestHost): Promise<string> {
  return controlPlane.kubectl('get', 'namespace', 'kube-system', '-o=jsonpath={.metadata.uid}');
}
