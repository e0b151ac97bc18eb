import { isDeepStrictEqual } from 'node:util';
import type { StandardSchemaV1 } from '@standard-schema/spec';
import { z } from 'zod';
import { type LastwordError, quote } from '../model/errors.js';
import { bodyOf, invalidBody, JSON_DATE, type Payload, RawBody, StringifiedValue } from '../model/payload.js';
import { snapshot } from '../model/snapshot.js';
import { awaited, finishInSlices, type Work } from '../model/work.js';
import { systemClock } from '../time/clock.js';
import { copyOfBody, PreparedBody, payloadFor } from './prepared-body.js';
import { refuseRounding } from './rounding.js';
import { checkSyntax } from './selectors.js';
import { callUser } from './user-function.js';

const ISSUES_SHOWN = 5;
const MAX_ISSUE_LENGTH = 200;

export const schemaOption = z.custom<StandardSchemaV1>(
  (given) => typeof (given as Partial<StandardSchemaV1> | null)?.['~standard']?.validate === 'function',
  'expected a Standard Schema, such as one of zod, Valibot or ArkType',
);

interface Check {
  schema: StandardSchemaV1;
  /** The destination or the topic that has the schema. */
  name: string;
  isForXml: boolean;
}

/**
 * Checks a body against a schema, and gives the schema's output. A body that the schema leaves unchanged keeps its bytes.
 * One that it changes is written anew, and is refused if a long integer would lose digits by that. The check starts at
 * once, so that the checks of several sends overlap. The sends keep their order, and other destinations do not wait.
 */
export function conform(body: PreparedBody, check: Check): PreparedBody | Promise<PreparedBody> {
  return finishInSlices(conforming(body, check));
}

function* conforming(body: PreparedBody, { schema, name, isForXml }: Check): Work<PreparedBody> {
  const { payload, source } = body;
  const validate = (input: unknown) =>
    awaited(callUser(`The schema of ${quote(name)}`, systemClock, () => schema['~standard'].validate(input)));
  const isJsonText = source instanceof RawBody && payload.format === 'json';
  yield* checkSyntax(source, payload);

  const isValue = payload.format === 'json' && !isJsonText;
  let result = yield* validate(isValue ? snapshot(source).value : copyOfBody(payload));
  const revived = result.issues && isJsonText ? withDates(bodyOf(payload), result.issues) : undefined;
  if (revived) result = yield* validate(revived.body);
  if (result.issues) throw mismatch(name, result.issues, payload);

  const { value } = result;
  // Text that has become a value, or a value that has become text, needs another content type.
  const keepsType =
    (typeof value === 'string') === (payload.format === 'text' || payload.format === 'document');
  const changed = payloadFor(value, isForXml, keepsType ? payload.contentType : undefined);
  if (isSame(changed, payload)) return new PreparedBody(payload, source, value, body.original);
  if (isJsonText && !(source instanceof StringifiedValue))
    yield* refuseRounding(payload, changed, 'the schema');
  return new PreparedBody(changed, value, value, body);
}

function isSame(a: Payload, b: Payload): boolean {
  if (a.format === b.format && Buffer.compare(a.bytes, b.bytes) === 0) return true;
  return isDeepStrictEqual(bodyOf(a), bodyOf(b));
}

const keysOf = ({ path = [] }: StandardSchemaV1.Issue): PropertyKey[] =>
  path.map((step) => (typeof step === 'object' ? step.key : step));

/** A Date comes over HTTP as a string. Where the schema has refused such a string, this puts the Date back. */
function withDates(body: unknown, issues: readonly StandardSchemaV1.Issue[]): { body: unknown } | undefined {
  const root = { body };
  let hasDates = false;
  for (const issue of issues) {
    const path = ['body', ...keysOf(issue)];
    const last = path.pop() as PropertyKey;
    const holder = Object(path.reduce<unknown>((value, key) => Object(value)[key], root));
    const text = holder[last];
    if (typeof text !== 'string' || !JSON_DATE.test(text) || new Date(text).toJSON() !== text) continue;
    holder[last] = new Date(text);
    hasDates = true;
  }
  return hasDates ? root : undefined;
}

function mismatch(
  name: string,
  issues: readonly StandardSchemaV1.Issue[],
  { format }: Payload,
): LastwordError {
  const problems = issues.slice(0, ISSUES_SHOWN).map((issue) => {
    const path = keysOf(issue).map(String).join('.');
    return `${path && `${path}: `}${issue.message.replace(/\.$/, '')}`.slice(0, MAX_ISSUE_LENGTH);
  });
  if (issues.length > ISSUES_SHOWN) problems.push(`and ${issues.length - ISSUES_SHOWN} more`);
  const seen =
    format === 'json'
      ? ''
      : `. The body is not a JSON value, so the schema was given ${format === 'bytes' ? 'bytes' : 'a string'}`;
  return invalidBody(`does not match the schema of ${quote(name)}: ${problems.join('; ')}${seen}`);
}
