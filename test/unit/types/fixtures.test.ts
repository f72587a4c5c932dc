import test from 'ava';
import { FIXTURES, fixtureNames, typeErrors } from './support.js';

const names = fixtureNames();
const errors = await typeErrors(names);
const isIn = (name: string) => (error: string) => error.startsWith(`${FIXTURES}/${name}(`);

for (const name of names) {
  test(`${name} compiles, except for the mistakes that it marks`, (t) => {
    t.deepEqual(errors.filter(isIn(name)), []);
  });
}

test('the compiler reports nothing outside the fixtures', (t) => {
  t.deepEqual(
    errors.filter((error) => !names.some((name) => isIn(name)(error))),
    [],
  );
});
