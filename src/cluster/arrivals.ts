import { hash } from 'node:crypto';
import { definitionOf, type Environment } from '../engine/engine.js';
import type { Arrival } from '../engine/inputs/intake.js';
import { draft } from '../input/submission.js';
import { isRefusal, LastwordError, reasonOf } from '../model/errors.js';
import { RawBody, syntaxOfBytes, textType, toPayload } from '../model/payload.js';
import { finishInSlices } from '../model/work.js';
import type { IntakeEntry } from '../store/shared.js';
import { fromEntry } from './wire.js';

/** Reads an entry of the intake. One from SQL gets all the checks of `send` only now. */
export async function toArrival(entry: IntakeEntry, environment: Environment): Promise<Arrival> {
  const key = wireKeyOf(entry.id);
  if (!entry.isRaw) return { submission: { ...fromEntry(entry), key } };
  const { id, destination, fields, body: bytes } = entry;
  const options = JSON.parse(fields);
  const body = new RawBody(bytes, textType(syntaxOfBytes(bytes)));
  try {
    const definition = definitionOf(environment, destination);
    const { reading } = draft(destination, definition, body, options, environment.clock.now());
    return { submission: { ...(await finishInSlices(reading)), id, key }, options };
  } catch (error) {
    const refusal = isRefusal(error) ? error : new LastwordError('invalid_body', reasonOf(error));
    // It is kept as plain text, since it may be the very JSON that does not parse.
    const payload = toPayload(new RawBody(bytes, textType(undefined)));
    return { submission: { id, destination, payload, versionKey: '' }, options, refusal };
  }
}

/** A UUID that follows from the id's random part, so that a look-up can show it before the message has arrived. */
const wireKeyOf = (id: string): string =>
  hash('sha256', id).replace(/^(.{8})(.{4})(.{3})(.{3})(.{12}).*/, '$1-$2-4$3-8$4-$5');
