import { z } from 'zod';
import { messageStates } from '../../../machines/message.js';

export const components = z.registry<{ id: string }>();

/** Gives a schema a name in the OpenAPI document, by which others refer to it. */
export function named<Schema extends z.ZodType>(id: string, schema: Schema): Schema {
  components.add(schema, { id });
  return schema;
}

export const time = z.number().describe('Milliseconds since the epoch.');

export const state = z.enum(messageStates);
