// What only some flags need. Importing the entry point itself on demand would load the whole library.

export { createChrootHost, newestKubernetesVersion } from '../../lib/index.js';
