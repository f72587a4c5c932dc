// One test file to ava, so that they share a control plane.

import './manifests/applying.js';
import './manifests/pruning.js';
