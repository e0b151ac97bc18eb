import { useEffect } from 'preact/hooks';
import type { Client } from '../../client/index.js';
import { looksLikeId } from '../../model/id-pattern.js';
import { useLoad } from '../hooks.js';
import { Await, Empty, Panel } from '../parts/basics.js';
import { entityLink, link, messageLink, type Route } from '../route.js';
import { destinationsWith } from '../whereabouts.js';

/** A link to the entity, at each destination that knows it. */
async function findEntity(client: Client, key: string): Promise<string | undefined> {
  const known = await destinationsWith(client, key);
  return known.length > 1 ? link('entity', { key }) : known[0] && entityLink(known[0], key);
}

/** Keys are compared exactly, and these are the ones that a person would take for the same. */
function lookalikes(text: string): string[] {
  const padded = [' ', '  ', '\t', '\n', '\r', '\r\n', '\u00a0'].map((blank) => text + blank);
  const spelled = [text.toLowerCase(), text.toUpperCase(), text.normalize('NFC'), text.normalize('NFD')];
  return [...new Set([...padded, ` ${text}`, ...spelled])].filter((key) => key !== text);
}

async function search(client: Client, query: string): Promise<{ target?: string; similar: string[] }> {
  const text = query.trim() || query;
  if (looksLikeId(text) && (await client.stored(text))) return { target: messageLink(text), similar: [] };
  for (const key of new Set([query, text])) {
    const target = await findEntity(client, key);
    if (target) return { target, similar: [] };
  }
  const keys = lookalikes(text);
  const pages = await Promise.all(keys.map((entity) => client.list({ entity, limit: 1 })));
  return { similar: keys.filter((_, index) => pages[index]?.items.length) };
}

export function Search({ params: { q = '' } }: Pick<Route, 'params'>) {
  const loaded = useLoad((client) => search(client, q), q);
  const target = loaded.result?.data.target;
  useEffect(() => {
    if (target) location.replace(target);
  }, [target]);
  return (
    <Await loaded={loaded}>{({ similar }) => !target && <NotFound query={q} similar={similar} />}</Await>
  );
}

/** The broker forgets messages and indexes only ids and entities, so it can never say that something was not sent. */
function NotFound({ query, similar }: { query: string; similar: string[] }) {
  return (
    <Panel>
      <Empty title={`No message id or entity is exactly “${query}”`}>
        {similar.length > 0 && 'These entities differ only in blank space, letter case or encoding:'}
        {similar.map((key) => (
          <a key={key} class="id lookalike" href={link('entity', { key })}>
            {JSON.stringify(key)}
          </a>
        ))}
      </Empty>
      <div class="caveats">
        <p>It may have been sent and delivered all the same:</p>
        <ul>
          <li>A message that is past retention, or was purged, is no longer found by its id.</li>
          <li>
            A message without an entity is found only by its id, since bodies are not searched. Look for it
            among the <a href={link('messages')}>latest messages</a>.
          </li>
          <li>An entity's key must match in full, with its blank space and its letter case.</li>
          <li>A group's member is searched only while it has messages of the entity.</li>
        </ul>
      </div>
    </Panel>
  );
}
