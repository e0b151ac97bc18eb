import { existsSync } from 'node:fs';
import type { BrokerOptions } from '../input/broker-options.js';
import { LastwordError } from '../model/errors.js';
import { folder } from '../model/options.js';
import { layoutOf } from '../store/level/layout.js';
import { databaseUrlIn, notADatabaseUrl } from './database-url.js';

const VARIABLE = 'LASTWORD_DATABASE_URL';

export interface StoreFlags {
  database?: string;
  schema?: string;
}

type StoreOptions = Pick<BrokerOptions, 'path' | 'store'>;

/**
 * `--database` comes first, then the config's `store`, then the variable, and last the config's `path`. A variable may
 * have been set for another program, so it never takes the place of a folder that holds a store.
 */
export async function chooseStore(
  { path, store }: StoreOptions,
  { database, schema }: StoreFlags,
  file: string,
): Promise<StoreOptions & { unusedFolder?: string }> {
  const given = database ?? (!store && process.env[VARIABLE] ? `env:${VARIABLE}` : undefined);
  if (given === undefined) {
    if (schema === undefined) return { path, store };
    const remedy = store
      ? `Give postgres() its schema in ${file}`
      : `Give --database too, or set ${VARIABLE}`;
    throw new LastwordError('invalid_option', `--schema goes with a database URL. ${remedy}.`);
  }
  const url = databaseUrlIn(given);
  if (url === undefined) throw notADatabaseUrl('--database');
  const unusedFolder = await folderWithStore(folder.optional().parse(path));
  if (unusedFolder !== undefined && database === undefined) {
    throw new LastwordError(
      'invalid_option',
      `${VARIABLE} is set, but the path in ${file} holds a store, whose messages would not be delivered. ` +
        `To move it, run "lastword copy ${unusedFolder} env:${VARIABLE}", and then take path out of the file. To stay on it, unset the variable.`,
    );
  }
  const { postgres } = await import('../postgres/index.js');
  return { path: undefined, store: postgres({ url, schema }), unusedFolder };
}

async function folderWithStore(path: string | undefined): Promise<string | undefined> {
  return path !== undefined && existsSync(path) && (await layoutOf(path)) !== 'none' ? path : undefined;
}
