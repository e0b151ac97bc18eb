import { useEffect } from 'preact/hooks';
import type { Client } from '../../client/index.js';
import { looksLikeId } from '../../model/id-pattern.js';
import { groupPart, keyPart } from '../../model/member.js';
import { useLoad } from '../hooks.js';
import { Await, Empty, Panel } from '../parts/basics.js';
import { destinationLink, entityLink, link, messageLink, type Route } from '../route.js';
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

/** The destinations and members that go by this name, or have it as their key. */
async function namesakesOf(client: Client, text: string): Promise<string[]> {
  const found = Object.entries(await client.stats()).map(async ([name, { members }]) => {
    if (name === text) return [name];
    if (!members) return [];
    const key = groupPart(text) === name ? keyPart(text) : text;
    // Members come in the order of their keys, so an exact one is the first. A text that is refused is no key.
    const page = await client.members(name, { prefix: key, limit: 1 }).catch(() => undefined);
    return page?.items[0]?.name === `${name}/${key}` ? [`${name}/${key}`] : [];
  });
  return (await Promise.all(found)).flat();
}

interface Hints {
  similar: string[];
  namesakes: string[];
}

/** Resolves with a link to what it has found, or else with hints. */
async function search(client: Client, query: string): Promise<string | Hints> {
  const text = query.trim() || query;
  if (looksLikeId(text) && (await client.summary(text))) return messageLink(text);
  for (const key of new Set([query, text])) {
    const target = await findEntity(client, key);
    if (target) return target;
  }
  const keys = lookalikes(text);
  const pages = await Promise.all(keys.map((entity) => client.list({ entity, limit: 1 })));
  return {
    similar: keys.filter((_, index) => pages[index]?.items.length),
    namesakes: await namesakesOf(client, text),
  };
}

export function Search({ params: { q = '' } }: Pick<Route, 'params'>) {
  const loaded = useLoad((client) => search(client, q), q);
  const found = loaded.result?.data;
  useEffect(() => {
    if (typeof found === 'string') location.replace(found);
  }, [found]);
  return (
    <Await loaded={loaded}>{(hints) => typeof hints !== 'string' && <NotFound query={q} {...hints} />}</Await>
  );
}

/** The broker forgets messages and indexes only ids and entities, so it can never say that something was not sent. */
function NotFound({ query, similar, namesakes }: Hints & { query: string }) {
  return (
    <Panel>
      <Empty title={`No message id or entity is exactly “${query}”`}>
        {similar.length > 0 && 'These entities differ only in blank space, letter case or encoding:'}
        {similar.map((key) => (
          <a key={key} class="id lookalike" href={link('entity', { key })}>
            {JSON.stringify(key)}
          </a>
        ))}
        {namesakes.map((name) => (
          <a key={name} class="lookalike" href={destinationLink(name)}>
            Open the destination {name}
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
