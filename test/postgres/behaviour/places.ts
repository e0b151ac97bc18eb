import { randomUUID } from 'node:crypto';
import pg from 'pg';
import { inject } from 'vitest';
import { postgres } from '../../../src/postgres/index.js';
import { databaseUrl, pooledUrl } from '../support.js';

// To connect, or to make a schema, takes longer than most tests do. So tests share a pool, and hand on their schemas.
const pool = new pg.Pool({
  connectionString: inject('role') === 'visitor' ? pooledUrl() : databaseUrl(),
  allowExitOnIdle: true,
});
const places = new Map<string, Place>();
const spareSchemas: string[] = [];
let blank: Place | undefined;

/** The schema that a test's `path` stands for. */
export class Place {
  readonly schema = spareSchemas.pop() ?? `test_${randomUUID().replaceAll('-', '')}`;
  readonly database = postgres({ pool, schema: this.schema });
  /** Memberships that have ended without leaving. Whoever joins next removes them, and so waits for no lease. */
  readonly abandoned = new Set<string>();
  /** Commits and joins wait for this. */
  copying = this.#makeSchema();

  async join(profile: string) {
    await this.copying;
    const store = await this.database.join(profile);
    for (const id of this.abandoned) await store.remove(id).then(() => this.abandoned.delete(id));
    return store;
  }

  /** Replaces what it holds with what the other holds now. */
  copyFrom(original: Place): this {
    const copy = async () => {
      const replicas = await copyRows(original.schema, this.schema);
      for (const { id } of replicas) this.abandoned.add(id);
    };
    this.copying = original.copying = Promise.all([this.copying, original.copying]).then(copy);
    return this;
  }

  async #makeSchema(): Promise<void> {
    const connections = this.database.connect();
    await connections.ensureSchema();
    await connections.close();
  }
}

export function placeAt(path: string, original?: Place): Place {
  blank ??= new Place();
  if (!places.has(path)) places.set(path, new Place().copyFrom(original ?? blank));
  return places.get(path);
}

/** Returns the path of what a crash at this moment would leave. The brokers at `path` carry on. */
export function crashImage(path: string): string {
  const imagePath = randomUUID();
  placeAt(imagePath, placeAt(path));
  return imagePath;
}

/** The messages that may leave, as a crash at this moment would find them, and numbered from 1 as a folder would. */
export async function storedNotes(path: string): Promise<number[]> {
  const store = await placeAt(crashImage(path)).join('');
  const { layout } = await store.poll({ revision: -1, after: undefined, busy: [], held: [], heard: [] });
  const partitions = await store.claim(layout.partitions.map(({ id }) => id));
  const heads = await Promise.all(partitions.map((partition) => store.open(partition).head()));
  const { items } = await store.list({ order: 'oldest', limit: 1000 });
  await store.close();
  const notes = heads.flatMap(({ destinations }) => destinations).flatMap(({ mayLeave = [] }) => mayLeave);
  return notes.map((arrival) => 1 + items.findIndex(({ record }) => record.arrival === arrival));
}

/** To be called once a test's brokers have closed. */
export async function vacatePlaces(): Promise<void> {
  for (const { schema, copying } of places.values()) await copying.then(() => spareSchemas.push(schema));
  places.clear();
}

export async function dropPlaces(): Promise<void> {
  await vacatePlaces();
  const schemas = [...spareSchemas.splice(0), ...(blank ? [blank.schema] : [])];
  blank = undefined;
  for (const schema of schemas) await pool.query(`drop schema ${schema} cascade`);
}

/** Copies every table and sequence as of one moment, and returns the replicas that were members then. */
async function copyRows(from: string, to: string): Promise<{ id: string }[]> {
  const { rows } = await pool.query(
    `select relname as name, relkind as kind from pg_class where relnamespace = $1::regnamespace and relkind in ('r', 'S')`,
    [from],
  );
  const copies = rows.map(({ name, kind }) =>
    kind === 'S'
      ? `select setval('${to}.${name}', last_value, is_called) from ${from}.${name}`
      : `delete from ${to}.${name}; insert into ${to}.${name} overriding system value table ${from}.${name}`,
  );
  const steps = [
    'set transaction isolation level repeatable read',
    ...copies,
    `select id from ${to}.replicas`,
  ];
  return (await pool.query(steps.join(';'))).at(-1).rows;
}
