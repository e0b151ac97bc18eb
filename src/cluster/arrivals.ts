import { draftFor } from '../commands/drafts.js';
import { type Environment, findDefinition } from '../engine/engine.js';
import type { Arrival } from '../engine/inputs/intake.js';
import type { Submission } from '../input/submission.js';
import { isRefusal, LastwordError, reasonOf } from '../model/errors.js';
import { groupPart } from '../model/member.js';
import { type Payload, RawBody, syntaxOfBytes, textType } from '../model/payload.js';
import { uuidOf } from '../model/uuid.js';
import { versionKey } from '../model/version.js';
import { finishInSlices } from '../model/work.js';
import type { IntakeEntry } from '../store/shared.js';
import { fromEntry } from './wire.js';

/** Reads an entry of the intake. One from SQL gets all the checks of `send` only now. */
export async function toArrival(entry: IntakeEntry, environment: Environment): Promise<Arrival> {
  const { id, fields, body: bytes, isRaw } = entry;
  const checked = isRaw ? undefined : fromEntry(entry);
  // An entry for a member is filed under its group, and SQL puts the member's name among the options.
  const { member: destination = entry.destination, ...given } = isRaw
    ? JSON.parse(fields)
    : ({} as { member?: string });
  const options = isRaw ? given : undefined;
  try {
    const submission = checked ?? (await check(destination, bytes, options, environment));
    applyOrdering(submission, environment);
    // The key follows from the id's random part, so that a look-up can show it before the message has arrived.
    return { submission: { ...submission, id, key: uuidOf(id) }, options };
  } catch (error) {
    const refusal = isRefusal(error) ? error : new LastwordError('invalid_body', reasonOf(error));
    // It is kept as text, since it may be the very JSON that does not parse.
    const payload: Payload = { bytes, format: 'text', contentType: textType(syntaxOfBytes(bytes)) };
    const member = environment.directories.get(groupPart(destination) ?? '')?.find(destination)?.settings;
    return { submission: checked ?? { id, destination, payload, member, versionKey: '' }, options, refusal };
  }
}

/** The owner's settings decide a message's place in the order, whatever its sender's say. This can refuse its version. */
export function applyOrdering(submission: Submission, environment: Environment): void {
  const { destination, version } = submission;
  const settings = findDefinition(environment, destination)?.settings;
  submission.partial ||= settings?.ordering === 'fifo';
  if (settings && version !== undefined) submission.versionKey = versionKey(version, settings.versionFormat);
}

async function check(
  name: string,
  body: Uint8Array,
  options: unknown,
  environment: Environment,
): Promise<Submission> {
  const raw = new RawBody(body, textType(syntaxOfBytes(body)));
  return finishInSlices(draftFor({ environment }, name, raw, options).reading);
}
