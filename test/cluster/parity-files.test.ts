import { FIELD_CASES, fixtureCases } from '../parity/cases.js';
import { COMPONENT_CASES } from '../parity/component-cases.js';
import { testFileParity } from '../parity/files.js';
import { PATCH_CASES } from '../parity/patch-cases.js';
import { randomCase } from '../parity/random-cases.js';

testFileParity([
  ...fixtureCases(),
  ...FIELD_CASES,
  ...PATCH_CASES,
  ...COMPONENT_CASES,
  ...[1, 2, 3, 4, 5, 6, 7, 8].map(randomCase),
]);
