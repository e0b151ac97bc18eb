import { invalidBody, type Payload } from '../../model/payload.js';
import { decodeTextInSteps } from '../../model/text.js';
import type { Work } from '../../model/work.js';
import { isObject, type JsonObject, parseJson } from './objects/parse.js';
import { writeNamed, writeRequest } from './objects/request.js';
import type { Message } from './operation.js';

/** Appended to the content type of an object that was accepted while its WSDL was unavailable. */
export const UNCHECKED = '; schema=unchecked';

/** The XML of a stored body: the user's own, or what their object becomes. */
export function* xmlOf(payload: Payload, request: Message | undefined): Work<string> {
  if (payload.format !== 'json') return yield* textOf(payload);
  const object = yield* objectOf(payload);
  if (!request) return yield* writeNamed(object);
  // Only an unchecked object can be refused here. Others were validated at `send`, or accepted before validation
  // existed.
  return yield* writeRequest(object, request, !payload.contentType.endsWith(UNCHECKED));
}

export function* objectOf(payload: Payload): Work<JsonObject> {
  const value = yield* parseJson(yield* textOf(payload), payload.wereDoubles);
  if (isObject(value)) return value;
  throw invalidBody('must be XML, or a plain object');
}

/** A string was stored as UTF-8, whatever its declaration says. */
export const textOf = ({ bytes, format, contentType }: Payload): Work<string> =>
  decodeTextInSteps(bytes, format === 'text' ? '; charset=utf-8' : contentType);
