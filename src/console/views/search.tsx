import { useEffect } from 'preact/hooks';
import type { Client } from '../../client/index.js';
import { looksLikeId } from '../../model/id-pattern.js';
import { useLoad } from '../hooks.js';
import { Await, Empty, Panel } from '../parts/basics.js';
import { entityLink, link, messageLink, type Route } from '../route.js';

/** Where a search leads: to the message, or to the entity at each destination that knows it. */
async function locate(client: Client, query: string): Promise<string | undefined> {
  if (looksLikeId(query) && (await client.stored(query))) return messageLink(query);
  const names = Object.keys(await client.stats());
  // Both are asked for, since an entity can have marks without messages, or messages without marks.
  const knows = async (destination: string): Promise<boolean> =>
    (await client.entity(destination, query)) !== undefined ||
    (await client.list({ destination, entity: query, limit: 1 })).items.length > 0;
  const answers = await Promise.all(names.map(knows));
  const known = names.filter((_, index) => answers[index]);
  if (known.length > 1) return link('entity', { key: query });
  return known[0] && entityLink(known[0], query);
}

export function Search({ params: { q = '' } }: Pick<Route, 'params'>) {
  const loaded = useLoad((client) => locate(client, q), q);
  const target = loaded.result?.data;
  useEffect(() => {
    if (target) location.replace(target);
  }, [target]);
  return (
    <Await loaded={loaded}>
      {(found) =>
        !found && (
          <Panel>
            <Empty title={`Nothing is known of “${q}”`}>
              No message has that id and no destination has that entity, so it has not been sent to this
              broker. Keys must match exactly.
            </Empty>
          </Panel>
        )
      }
    </Await>
  );
}
