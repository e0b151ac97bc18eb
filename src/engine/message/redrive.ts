import { randomUUID } from 'node:crypto';
import { nanoid } from 'nanoid';
import type { MessageRecord } from '../../store/records.js';

/** The end of a callback's address. */
export const newSecret = (): string => nanoid(32);

/** Gives a faulted message's record a fresh set of attempts. */
export function resetForRedrive(record: MessageRecord, newKey = false): void {
  const attempts = record.attempt?.number ?? 0;
  const open = newKey ? undefined : record.correlation?.open;
  // Servers also redirect to the result of a request that they have applied.
  const wasRedirected = record.attempt?.status === 302 || record.attempt?.status === 303;
  // Under the old key the receiver would replay its rejection. But if an attempt may have been applied,
  // that key is all that keeps it from being applied twice.
  if (newKey || !(record.doubt || open || wasRedirected)) {
    record.key = randomUUID();
    record.doubt = undefined;
  }
  // A doubt from a request that was never recorded has a number that no attempt has had yet.
  if (record.doubt && record.doubt.number > attempts) record.doubt = { ...record.doubt, number: attempts };
  record.forgiven = record.attempt?.number;
  record.fault = record.crashes = record.deferrals = record.strikes = undefined;
  record.correlation = open && { secret: newSecret(), open };
}
