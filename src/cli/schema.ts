import { DEFAULT_SCHEMA, schemaSql } from '../store/postgres/schema.js';
import { print } from './terminal.js';

export async function printSchema({ schema = DEFAULT_SCHEMA }: { schema?: string }): Promise<void> {
  await print(schemaSql(schema).trimEnd());
}
