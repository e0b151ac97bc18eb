// Runs the tests that were written for a folder on PostgreSQL. Where they open a broker, they get a replica.
import { afterAll, beforeEach, inject, vi } from 'vitest';
import { leftOut } from './left-out.js';
import { crashImage, dropPlaces, storedNotes, vacatePlaces } from './places.js';

declare module 'vitest' {
  interface ProvidedContext {
    role: 'owner' | 'visitor';
  }
}

vi.mock('../../../src/open.js', async (importOriginal) => {
  const original = await importOriginal();
  const { onReplicas } = await import('./replicas.js');
  return { ...original, openIn: onReplicas(original.openIn, inject('role')) };
});
vi.mock('../../support/crash-image.js', () => ({ crashImage }));
vi.mock('../../support/stored-notes.js', () => ({ storedNotes }));

beforeEach(({ task, skip }) => {
  const reason = leftOut(task, inject('role'));
  if (reason) skip(reason);
});
beforeEach(vacatePlaces);
afterAll(dropPlaces);
