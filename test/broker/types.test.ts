import { test } from 'vitest';
import { expectMarkedErrors } from '../support/types.js';

test('a wrong destination name or body type does not compile, and the right ones do', () => {
  expectMarkedErrors(new URL('../fixtures/types/', import.meta.url));
});

test('schemas give bodies their types, and a wrong topic, subscriber or mapped body does not compile', () => {
  expectMarkedErrors(new URL('../fixtures/topic-types/', import.meta.url));
});
