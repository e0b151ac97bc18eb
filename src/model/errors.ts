import { limits } from './limits.js';

/** Every code that a `LastwordError` can carry. They are stable: programs may switch on them. */
export const errorCodes = [
  'invalid_option',
  'invalid_body',
  'invalid_entity',
  'invalid_version',
  'invalid_header',
  'invalid_wsdl',
  'version_mismatch',
  'selector_failed',
  'function_failed',
  'limit_exceeded',
  'backlog_full',
  'overloaded',
  'idempotency_conflict',
  'unknown_destination',
  'resolve_failed',
  'unknown_message',
  'invalid_state',
  'stale_message',
  'not_delivered',
  'stream_gap',
  'stale_request',
  'outcome_unknown',
  'broker_closed',
  'broker_failed',
  'store_locked',
  'store_damaged',
  'store_too_new',
  'store_failed',
  'copy_failed',
  'listen_failed',
  'unauthorized',
  'forbidden',
  'not_found',
  'method_not_allowed',
  'invalid_request',
  'upgrade_required',
  'internal_error',
  'unreachable',
] as const;

export type ErrorCode = (typeof errorCodes)[number];

export class LastwordError extends Error {
  override readonly name: string = 'LastwordError';
  readonly code: ErrorCode;
  /** Which message of a batch was refused, counting from 0. */
  declare readonly index?: number;

  constructor(code: ErrorCode, message: string, options?: ErrorOptions & { index?: number }) {
    super(message, options);
    this.code = code;
    if (options?.index !== undefined) this.index = options.index;
  }
}

/** Maps the messages of a batch, and says in a refusal which of them it is about. */
export function mapBatch<Item, Result>(
  items: readonly Item[],
  each: (item: Item, index: number) => Result,
): Result[] {
  return items.map((item, index) => {
    try {
      return each(item, index);
    } catch (error) {
      throw items.length === 1 ? error : inBatch(index, error);
    }
  });
}

export function inBatch(index: number, error: unknown): unknown {
  if (!isRefusal(error)) return error;
  return new LastwordError(error.code, `Message ${index} of the batch: ${error.message}`, {
    cause: error,
    index,
  });
}

/** What a refusal says, without the place that `inBatch` gave it. */
export function problemOf({ message }: Error): string {
  return message.replace(/^Message \d+ of the batch: /, '');
}

/** Whether an error is a refusal, which leaves the broker as it was. Any other error stops the broker. */
export function isRefusal(error: unknown): error is LastwordError {
  return error instanceof LastwordError && !error.code.startsWith('store_') && error.code !== 'broker_failed';
}

/** Whether the broker tries to recover from this by itself. */
export function isRecoverable(error: unknown): boolean {
  return codeOf(error) === 'store_failed' || codeOf(error) === 'broker_failed';
}

/** Shows a user's value in an error: bounded, and with control characters escaped. */
export function quote(value: unknown, maxLength = 80): string {
  const isPlain = typeof value !== 'object' || value === null || value instanceof Date;
  // Another object's own `toString` may be missing, or throw.
  const text = isPlain ? String(value) : Object.prototype.toString.call(value);
  return JSON.stringify(text.length > maxLength ? `${text.slice(0, maxLength)}…` : text);
}

/** What went wrong, for anything that can be thrown. */
export function reasonOf(error: unknown): string {
  if (error instanceof AggregateError && !error.message) return error.errors.map(reasonOf).join('; ');
  if (typeof error !== 'object' || error === null) return String(error);
  return 'message' in error && typeof error.message === 'string' ? error.message : 'an object was thrown';
}

/** The `code` of a system or library error, if it has one. */
export function codeOf(error: unknown): string | undefined {
  const code = (error as { code?: unknown } | null | undefined)?.code;
  return typeof code === 'string' ? code : undefined;
}

/** Words the error for an id that is not a string. The usual cause is `send(…).id` without `await`. */
export function notAnId(given: unknown): string {
  const hint = given === undefined || given instanceof Promise ? '. Was send() awaited?' : '';
  return `expected the id of a message${hint}`;
}

export function unknownMessage(id: unknown): LastwordError {
  return new LastwordError(
    'unknown_message',
    `There is no message ${quote(id)}. The id is wrong, or the message is past retention.`,
  );
}

export function overloaded(): LastwordError {
  return new LastwordError(
    'overloaded',
    `More than ${limits.uncommittedBytes} bytes would be waiting for the disk. ` +
      'Await earlier sends before making more, and keep batches smaller.',
  );
}

export function invalidOption(where: string, problem: string): LastwordError {
  return new LastwordError('invalid_option', `${where}: ${problem}${problem.endsWith('?') ? '' : '.'}`);
}
