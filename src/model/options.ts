import { fileURLToPath } from 'node:url';
import { z } from 'zod';
import { isDatabaseUrl } from './database-url.js';
import { invalidOption } from './errors.js';
import { unknownOptions } from './spelling.js';

// Building blocks for checking what users pass in, and the wording of what is wrong with it.

/** An object that refuses names it does not know, and lists those it does. `example` is shown for any other type. */
export function options<Shape extends z.ZodRawShape>(
  shape: Shape,
  example?: string,
): z.ZodObject<Shape, z.core.$strict> {
  return z.strictObject(shape, {
    error: (issue) =>
      issue.code === 'unrecognized_keys'
        ? unknownOptions(issue.keys, Object.keys(shape))
        : example && `expected an object such as ${example}`,
  });
}

/** A thousand years: any sum of times and durations stays finite and exact. */
const MAX_DURATION_MS = 1000 * 365 * 24 * 60 * 60 * 1000;

export const duration = z.number().min(0).max(MAX_DURATION_MS);

export const count = z.int().min(1);

/** A point in time. Text needs an offset, since the sender's time zone is unknown. */
export type Time = Date | number | string;

const TIME =
  'expected a Date, milliseconds since the epoch, or ISO 8601 with an offset (2027-01-02T09:00:00Z)';

export const time = z
  .union([z.date(), duration, z.iso.datetime({ offset: true, error: TIME })], { error: TIME })
  .transform((value) => new Date(value).getTime());

// Without the annotation, the emitted declaration would name a Node.js module, and the client would need Node's types.
export const folder: z.ZodType<string, string | URL> = z
  .union([z.string().min(1), z.instanceof(URL)], { error: 'expected the path of a folder' })
  // It would become a folder with the password in its name.
  .refine((given) => !isDatabaseUrl(String(given)), 'expected the path of a folder, and not a database URL')
  .transform((given) => (given instanceof URL ? fileURLToPath(given) : given));

export const headerName = z
  .string()
  .regex(/^[\w-]+$/, 'expected a header name')
  .toLowerCase();

export const abortSignal = z.instanceof(AbortSignal, { error: 'expected an AbortSignal' });

export function callable<Fn>(): z.ZodCustom<Fn, Fn> {
  // From Zod 4.7 on, a union takes a failed predicate for the branch that was meant, and drops its own message.
  return z.custom<Fn>().check(({ value, issues }) => {
    if (typeof value !== 'function')
      issues.push({ code: 'custom', message: 'expected a function', input: value });
  });
}

/** `where` names the call, as in `send()`. */
export function parseOptions<Schema extends z.ZodType>(
  schema: Schema,
  value: unknown,
  where: string,
): z.output<Schema> {
  const result = schema.safeParse(value);
  if (result.success) return result.data;
  const problems = unknownFirst(result.error.issues)
    .slice(0, 5)
    .map((issue) => explain(issue, [], value));
  throw invalidOption(where, problems.join('; '));
}

/** A misspelt name is often the cause of the other problems. */
function unknownFirst(issues: z.core.$ZodIssue[]): z.core.$ZodIssue[] {
  const rank = ({ code }: z.core.$ZodIssue) => (code === 'unrecognized_keys' ? 0 : 1);
  return issues.toSorted((a, b) => rank(a) - rank(b));
}

function explain(issue: z.core.$ZodIssue, parents: PropertyKey[], given: unknown): string {
  const path = [...parents, ...issue.path];
  // The branch of a union that got past the type check is taken to be the branch that the user meant.
  const meant = issue.code === 'invalid_union' && unknownFirst(issue.errors.flat()).find(concernsContent);
  if (meant) return explain(meant, path, given);
  if (issue.code === 'invalid_key' && issue.issues[0])
    return explain(issue.issues[0], path.slice(0, -1), given);
  const expected = issue.message.replace(/^Invalid (input|option): /, '');
  const problem = issue.code === 'custom' ? expected : (describeMissing(given, path, expected) ?? expected);
  return path.length > 0 ? `${path.map(String).join('.')}: ${problem}` : problem;
}

/** An option that is there but undefined is mostly an environment variable that is not set. */
function describeMissing(
  given: unknown,
  [name, ...rest]: PropertyKey[],
  expected: string,
): string | undefined {
  if (name === undefined || typeof given !== 'object' || given === null) return undefined;
  if (rest.length > 0) return describeMissing(Reflect.get(given, name), rest, expected);
  if (!(name in given)) return 'is required';
  const isUnset = Reflect.get(given, name) === undefined && !expected.includes('undefined');
  return isUnset ? `${expected}, but it is undefined` : undefined;
}

function concernsContent(issue: z.core.$ZodIssue): boolean {
  return issue.path.length > 0 || issue.code === 'unrecognized_keys';
}

export const closeOptions = options({ graceMs: duration.default(5000) });
