import { LastwordError } from '../model/errors.js';

export const EXIT = { ok: 0, failed: 1, usage: 2, unreachable: 3, notDelivered: 4 } as const;

/** A mistake on the command line. The command ends with `EXIT.usage`. */
export const usageError = (message: string): LastwordError => new LastwordError('invalid_option', message);
