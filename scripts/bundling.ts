// What the npm package's CLI and the single executable have in common.

import { fileURLToPath } from 'node:url';
import type { BuildOptions, Plugin } from 'esbuild';
import { directImports } from './direct-imports.js';

const leftOut = (name: string): string =>
  `export function ${name}() { throw new Error('${name} of the Kubernetes client is not in this bundle'); }`;

/**
 * In place of what the client's KubeConfig imports for making requests itself. tkadm asks it only for credentials, and
 * these would be most of the bundle, all loaded by every command that reaches a cluster.
 */
const STAND_INS: Readonly<Record<string, string>> = {
  './gen/index.js': leftOut('createConfiguration') + leftOut('ServerConfiguration'),
  'node-fetch': leftOut('Headers'),
  // It makes an agent along with the credentials, which tkadm does not use.
  'socks-proxy-agent': 'export class SocksProxyAgent {}',
  // tkadm has parsed the kubeconfig, and hands it over as JSON.
  'js-yaml': 'export default { load: (text) => JSON.parse(text) };',
};

const leanClient: Plugin = {
  name: 'lean-client',
  setup(build) {
    build.onResolve({ filter: /./ }, ({ path, importer }) => {
      const isReplaced = /client-node.dist.config\.js$/.test(importer) && Object.hasOwn(STAND_INS, path);
      return isReplaced ? { path, namespace: 'stand-in' } : undefined;
    });
    build.onLoad({ filter: /./, namespace: 'stand-in' }, ({ path }) => ({ contents: STAND_INS[path] }));
  },
};

/** yargs needs these only to lay out help, and loading their Unicode tables takes longer than all the rest of it. */
const lateLayout: Plugin = {
  name: 'late-layout',
  setup(build) {
    build.onResolve({ filter: /^(cliui|string-width)$/ }, ({ path, importer, resolveDir }) =>
      /yargs.lib.platform-shims/.test(importer) ? { path, namespace: 'late', pluginData: resolveDir } : undefined,
    );
    build.onLoad({ filter: /./, namespace: 'late' }, ({ path, pluginData }) => ({
      contents: `export default (...args) => require('${path}').default(...args);`,
      resolveDir: pluginData,
    }));
  },
};

export const CLI_BUNDLE = {
  entryPoints: { tkadm: fileURLToPath(new URL('../cli/main.js', import.meta.url)) },
  bundle: true,
  alias: { '@kubernetes/client-node': fileURLToPath(import.meta.resolve('@kubernetes/client-node/dist/config.js')) },
  plugins: [directImports, leanClient, lateLayout],
  platform: 'node',
  target: 'node20',
} satisfies BuildOptions;
