import { quote } from '../model/errors.js';
import { invalidBody, type Payload, syntaxOf } from '../model/payload.js';
import { decodeText } from '../model/text.js';
import type { Work } from '../model/work.js';
import { isNumberAt, scanJsonInSteps } from './scan-json.js';

/** As JavaScript writes them, without their signs. From 1e21 on they have an exponent. */
const LONG_NUMBERS = /\d{16,}|\d(?:\.\d+)?e\+\d+/g;

const textOf = ({ bytes, contentType }: Payload): string => decodeText(bytes, contentType);

/**
 * Refuses a changed body in which one of the sender's long integers has been rounded, since that could be another
 * record's id. `changer` names what has changed the body, such as a schema.
 */
export function* refuseRounding(sent: Payload, changed: Payload, changer: string): Work<void> {
  const text = textOf(sent).trimStart();
  if (syntaxOf(text) !== 'json' || !/\d{16}/.test(text)) return;
  const written = new Set(textOf(changed).match(LONG_NUMBERS));
  let lost: string | undefined;
  const literal = (start: number, end: number): void => {
    const digits = text.slice(start, end);
    if (lost || !isNumberAt(text, start) || !/^-?\d{16,}$/.test(digits)) return;
    const rounded = String(Number(digits));
    if (rounded !== digits && written.has(rounded.replace('-', ''))) lost = digits;
  };
  try {
    yield* scanJsonInSteps(text, { literal }, invalidBody);
  } catch {
    // Text that only begins like JSON has not been parsed.
    return;
  }
  if (lost)
    throw invalidBody(
      `has the number ${quote(lost)}, which would be rounded since ${changer} changes the body. Send it as a string`,
    );
}
