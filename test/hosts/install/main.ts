// Installs what the tests need before ava starts, so that the one question comes first and no test waits for a download.
import {
  KUBERNETES_VERSION,
  PREVIOUS_KUBERNETES_VERSION,
  whyNoHosts,
  whyNoMachines,
  whyNoPrograms,
} from '../support.js';
import { machineFiles } from './machine-disks.js';
import { installPrograms } from './programs.js';

try {
  if (!whyNoPrograms()) {
    await installPrograms([KUBERNETES_VERSION, PREVIOUS_KUBERNETES_VERSION], { hosts: !whyNoHosts() });
  }
  if (process.argv.includes('--machines') && !whyNoMachines()) await machineFiles();
} catch (error) {
  console.error(error instanceof Error ? error.message : error);
  process.exitCode = 1;
}
