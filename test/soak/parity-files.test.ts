import { testFileParity } from '../parity/files.js';
import { randomCase } from '../parity/random-cases.js';

testFileParity(Array.from({ length: 150 }, (_, index) => randomCase(100 + index)));
