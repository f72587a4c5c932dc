// One test file to ava, so that they share a control plane.

import './nodes/marking.js';
import './nodes/draining.js';
import './nodes/waiting.js';
