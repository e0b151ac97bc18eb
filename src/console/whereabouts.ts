import type { Client } from '../client/index.js';

/** Of an entity's latest messages, so many are looked at for the members that have it. */
const MESSAGES_SEEN = 200;

/**
 * The destinations and members that know an entity. Both marks and messages are asked for, since it can have either
 * without the other. A member is found only by its messages, as a group can have too many members to ask.
 */
export async function destinationsWith(client: Client, key: string, within?: string): Promise<string[]> {
  const stats = await client.stats();
  if (within !== undefined && !stats[within]?.members) return [within];
  const names = within === undefined ? Object.keys(stats).filter((name) => !stats[name]?.members) : [];
  const [{ items }, ...entities] = await Promise.all([
    client.list({ destination: within, entity: key, limit: MESSAGES_SEEN }),
    ...names.map((name) => client.entity(name, key)),
  ]);
  return [...new Set([...entities, ...items].flatMap((each) => each?.destination ?? []))];
}
