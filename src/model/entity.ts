import { LastwordError, quote } from './errors.js';
import { limits } from './limits.js';
import { looksRounded, mayBeRounded } from './rounding.js';

/**
 * The entity of a new message, as text. A rounded number is refused, since it could equal another entity's key and
 * replace that entity's messages.
 */
export function newEntityText(entity: unknown): string {
  const text = entityText(entity);
  if (looksRounded(text)) throw invalidEntity(entity, 'looks rounded. Send all its digits');
  return text;
}

export function entityText(entity: unknown): string {
  const invalid = (problem: string) => invalidEntity(entity, problem);
  if (typeof entity === 'number' && mayBeRounded(entity)) {
    throw invalid('is not a number that is exact. Give it as text or a bigint');
  }
  if (typeof entity === 'number' || typeof entity === 'bigint') return keyText('entity', String(entity));
  if (typeof entity !== 'string') throw invalid('is not text or a number');
  if (entity === '') throw invalid('is empty. Leave it out to send a message that is unordered');
  if (!entity.isWellFormed()) throw invalid('holds half of a surrogate pair');
  return keyText('entity', entity);
}

export function keyText(field: string, text: string): string {
  // No UTF-16 code unit takes more than three bytes.
  if (text.length * 3 <= limits.keyBytes) return text;
  if (text.length <= limits.keyBytes && new TextEncoder().encode(text).length <= limits.keyBytes) return text;
  throw new LastwordError(
    'limit_exceeded',
    `The ${field} ${quote(text, 40)} is over the limit of ${limits.keyBytes} bytes. Use a shorter one.`,
  );
}

function invalidEntity(entity: unknown, problem: string): LastwordError {
  return new LastwordError('invalid_entity', `The entity ${quote(entity)} ${problem}.`);
}
