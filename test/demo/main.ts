// npm run demo [-- --keep | --remove]
import { parseArgs } from 'node:util';
import { removeKeptHosts } from '../hosts/lock.js';
import { whyNoHosts } from '../hosts/support.js';
import { showCluster } from './cluster.js';
import { showFiles } from './files.js';

try {
  const { values } = parseArgs({ options: { keep: { type: 'boolean' }, remove: { type: 'boolean' } } });
  const obstacle = whyNoHosts();
  if (values.remove) {
    if (obstacle) throw new Error(`Cannot remove a cluster: ${obstacle}.`);
    await removeKeptHosts();
    console.log('No demo cluster is left.');
  } else if (obstacle) {
    await showFiles(obstacle);
  } else {
    await showCluster({ keep: values.keep ?? false });
  }
} catch (error) {
  console.error(error instanceof Error ? error.message : error);
  process.exitCode = 1;
}
