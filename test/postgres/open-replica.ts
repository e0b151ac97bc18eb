import { onTestFinished } from 'vitest';
import { openBroker } from '../../src/index.js';
import { postgres } from '../../src/postgres/index.js';
import { databaseUrl } from './support.js';

/** A broker that is closed after the test. `place` is for `postgres()`, and its `url` defaults to the shared database. */
export async function openReplica(destinations, place, options = {}) {
  const store = postgres(place.pool ? place : { url: databaseUrl(), ...place });
  const broker = await openBroker({ store, destinations, ...options });
  onTestFinished(() => broker.close({ graceMs: 0 }));
  return broker;
}
