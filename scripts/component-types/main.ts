// Rewrites the types of the kubelet's and kube-proxy's configs from the table of their fields.
import { writeFileSync } from 'node:fs';
import { componentTypeFiles } from './files.js';

for (const [path, text] of componentTypeFiles()) writeFileSync(path, text);
