import { z } from 'zod';
import { messageStates } from '../../machines/message.js';
import { notAnId } from '../model/errors.js';
import { limits } from '../model/limits.js';
import { abortSignal, count, options } from '../model/options.js';
import type { Transaction } from '../store/shared.js';

// Schemas for the arguments of the broker's methods, other than messages and filters.

export const messageId = z.string({ error: ({ input }) => notAnId(input) });

export const batch = z.array(z.looseObject({ destination: z.string() }));

export const waitOptions = options({ signal: abortSignal.optional() });

export const callOptions = z.looseObject({
  ...waitOptions.shape,
  transaction: z
    .undefined({
      error:
        'nothing leaves before the commit, so it would wait for ever. Use send(), commit, and then settled()',
    })
    .optional(),
});

export const transactionOption = options({
  transaction: z
    .custom<Transaction>(
      (given) => typeof Object(given).query === 'function',
      'expected something with query(text, values), such as a pg client. lastword/postgres has adapters for Knex, Kysely, Drizzle and Prisma',
    )
    .refine(
      (given) => !('totalCount' in Object(given)),
      'a pool commits each statement by itself. Give the client on which you have run "begin"',
    )
    .optional(),
});

export const redriveOptions = options({ newKey: z.boolean().optional() });

export const batchOfOptions = options({ attempt: count.optional() });

export const blockedOptions = options({ limit: count.max(limits.pageSize).default(20) });

export const callbackFault = z.object({
  reason: z.string(),
  code: z.string().optional(),
  detail: z.unknown().optional(),
});

export const eventName = z.enum(['transition', 'stuck', 'unstuck', 'warning', 'skip', 'error', 'recovered'], {
  error: ({ input }) =>
    messageStates.some((state) => state === input)
      ? `"${input}" is a state, not an event. Use on('transition'), and look at each transition's "to"`
      : undefined,
});
