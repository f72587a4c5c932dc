// A real cluster of one host, with thousands of Nodes and CSRs that no kubelet stands behind.

import { generateKey } from '../../lib/model/pki/keys.js';
import { createSigningRequest } from '../../lib/model/pki/request.js';
import type { TestHost } from '../hosts/host.js';
import type { Lab } from '../hosts/lab.js';
import { KUBERNETES_VERSION, PREVIOUS_KUBERNETES_VERSION } from '../hosts/support.js';
import { addUpgradeImages } from '../hosts/upgrade-images.js';
import { writeConfig } from './hosts.js';
import { withPeakMemory } from './peak-memory.js';

export const CROWD = 5_000;

/** As large as a real one, which lists up to fifty images. */
function nodeTemplate() {
  const images = Array.from({ length: 50 }, (_, n) => ({
    names: [`images.example/team/app-${n}@sha256:${'0'.repeat(64)}`, `images.example/team/app-${n}:v1`],
    sizeBytes: 100_000_000,
  }));
  const conditions = ['MemoryPressure', 'DiskPressure', 'PIDPressure', 'Ready'].map((type) => ({
    type,
    status: type === 'Ready' ? 'True' : 'False',
  }));
  const labels = { 'kubernetes.io/hostname': 'NAME', 'kubernetes.io/os': 'linux', 'kubernetes.io/arch': 'amd64' };
  const status = { images, conditions, nodeInfo: { kubeletVersion: `v${PREVIOUS_KUBERNETES_VERSION}` } };
  return { apiVersion: 'v1', kind: 'Node', metadata: { name: 'NAME', labels }, status };
}

async function requestTemplate() {
  const identity = { commonName: 'system:node:any', organizations: ['system:nodes'], dnsNames: ['any'], usages: [] };
  const request = btoa(createSigningRequest(identity, await generateKey('RSA-2048')));
  const spec = { request, signerName: 'kubernetes.io/kubelet-serving', usages: ['digital signature', 'server auth'] };
  return { apiVersion: 'certificates.k8s.io/v1', kind: 'CertificateSigningRequest', metadata: { name: 'NAME' }, spec };
}

const POST_ALL = `
const fs = require('fs'), https = require('https');
const conf = fs.readFileSync('/etc/kubernetes/super-admin.conf', 'utf8');
const [ca, cert, key] = ['certificate-authority', 'client-certificate', 'client-key'].map((name) => atob(conf.match(name + '-data: (.*)')[1]));
const [url, template, agent] = [conf.match(/server: (.*)/)[1] + process.argv[1], fs.readFileSync(0, 'utf8'), new https.Agent({ ca, cert, key, keepAlive: true })];
let left = ${CROWD};
const post = () => left > 0 && https
  .request(url, { method: 'POST', agent, headers: { 'content-type': 'application/json' } }, (answer) => {
    if (answer.statusCode !== 201) throw new Error('The API server answered ' + answer.statusCode);
    answer.resume().on('end', post);
  })
  .end(template.replaceAll('NAME', 'n' + left--));
for (let n = 0; n < 16; n++) post();`;

export async function crowdedCluster(lab: Lab): Promise<TestHost> {
  const { cp1 } = await lab.up({ cp1: 11 }, { version: PREVIOUS_KUBERNETES_VERSION });
  await addUpgradeImages(cp1);
  // These would spend minutes on Nodes that never report.
  const controllers = '*,bootstrapsigner,tokencleaner,-node-lifecycle-controller,-ttl-controller';
  const ClusterConfiguration = {
    kubernetesVersion: `v${PREVIOUS_KUBERNETES_VERSION}`,
    proxy: { disabled: true },
    dns: { disabled: true },
    controllerManager: { extraArgs: [{ name: 'controllers', value: controllers }] },
  };
  await cp1.tkadm('init', '--config', await writeConfig(cp1, { ClusterConfiguration }));
  await cp1.installCni(['10.244.11.0/24']);
  await cp1.kubectl('wait', '--for=condition=Ready', '--timeout=2m', 'node/cp1');
  const templates = {
    '/api/v1/nodes': nodeTemplate(),
    '/apis/certificates.k8s.io/v1/certificatesigningrequests': await requestTemplate(),
  };
  for (const [path, template] of Object.entries(templates))
    await cp1.run(['node', '-e', POST_ALL, path], { input: JSON.stringify(template) });
  return cp1;
}

/** What each command that looks at all Nodes prints, and the memory that it takes. */
export async function commandsInCrowd(cp1: TestHost) {
  const change = `--config=${await writeConfig(cp1, { KubeletConfiguration: { maxPods: 77 } })}`;
  const commands = {
    status: [],
    'upgrade plan': [`v${KUBERNETES_VERSION}`],
    'apply --dry-run': [change],
    apply: [change, '--yes'],
  };
  const outcomes = {};
  for (const [command, flags] of Object.entries(commands)) {
    const outcome = await withPeakMemory(cp1, [...command.split(' '), ...flags]);
    outcomes[command] = { ...outcome, lines: (outcome.stdout + outcome.stderr).split('\n').length - 1 };
  }
  return outcomes;
}
