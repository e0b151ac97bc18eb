import { hash } from 'node:crypto';
import type { Share } from './shared.js';

/** What decides a message's partition. Repeats under one idempotency key have to meet in the same one. */
export interface Routed {
  id: string;
  entity?: string;
  idempotencyKey?: string;
}

const bucketOf = ({ entity, idempotencyKey, id }: Routed): number =>
  bucketOfText(entity ?? idempotencyKey ?? id);

/** For a message of the partitions of `home`. A member's all meet in one, so that its limits are exact. */
export const bucketIn = (home: string, message: Routed & { destination: string }): number =>
  message.destination === home ? bucketOf(message) : bucketOfText(message.destination);

/** The first byte of the SHA-256 of the text in UTF-8. Buckets are stored, and SQL works them out too. */
export const bucketOfText = (text: string): number => hash('sha256', text, 'binary').charCodeAt(0);

/** The bucket of a message from SQL that names no entity. Only its destination's selectors can tell its real one. */
export const UNROUTED = 256;

export const isIn = ({ index, count }: Share, bucket: number): boolean => bucket % count === index;
