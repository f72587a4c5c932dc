// npm run demo [-- --keep | --remove]

import { parseArgs } from 'node:util';
import { removeKeptHosts } from '../hosts/lock.js';
import { whyNoHosts, whyNoPrograms } from '../hosts/support.js';
import { showCluster } from './cluster.js';
import { showControlPlane } from './control-plane.js';
import { showFiles } from './files.js';

try {
  const { values } = parseArgs({ options: { keep: { type: 'boolean' }, remove: { type: 'boolean' } } });
  const obstacle = whyNoHosts();
  if (values.remove) {
    if (obstacle) throw new Error(`Cannot remove a cluster: ${obstacle}.`);
    await removeKeptHosts();
    console.log('No demo cluster is left.');
  } else if (obstacle) {
    await (whyNoPrograms() ? showFiles(obstacle) : showControlPlane(obstacle));
  } else {
    await showCluster({ keep: values.keep ?? false });
  }
} catch (error) {
  console.error(error instanceof Error ? error.message : error);
  process.exitCode = 1;
}
