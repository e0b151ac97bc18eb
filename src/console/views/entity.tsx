import type { Client, DestinationStats, Entity, Mark, MessageSummary } from '../../client/index.js';
import { isFinal } from '../../model/message.js';
import { number } from '../../model/words.js';
import { explain } from '../explain.js';
import { useLoad, useNow } from '../hooks.js';
import { Await, Badge, Empty, Facts, Panel, When } from '../parts/basics.js';
import { Commands } from '../parts/commands.js';
import { Note, PAGE_SIZE, Pager } from '../parts/message-table.js';
import { messageLink, type Route } from '../route.js';

async function load(client: Client, { destination, key = '', cursor }: Route['params']) {
  const stats = await client.stats();
  const all = await Promise.all(
    (destination === undefined ? Object.keys(stats) : [destination]).map(async (name) => {
      const [entity, page] = await Promise.all([
        client.entity(name, key),
        client.list({ destination: name, entity: key, limit: PAGE_SIZE, cursor }),
      ]);
      // The message to explain is the entity's head, or else its newest waiting message, or else the last with an
      // outcome.
      const newest = cursor === undefined ? page.items : [];
      const mostRelevant =
        newest.find(({ state }) => !isFinal(state)) ?? newest.find(({ state }) => state !== 'superseded');
      const id = entity?.head ?? mostRelevant?.id ?? entity?.sent?.id ?? page.items[0]?.id;
      const focus =
        page.items.find((message) => message.id === id) ??
        (id === undefined ? undefined : await client.stored(id));
      if (!entity && !focus) return undefined;
      // An entity that was forgotten, or whose messages were all cancelled, has messages but no marks.
      const unmarked: Entity = { destination: name, key, state: 'idle', backlog: 0 };
      return { entity: entity ?? unmarked, page, focus, stats: stats[name] };
    }),
  );
  return all.filter((each) => each !== undefined);
}

export function EntityView({ params }: Pick<Route, 'params'>) {
  const loaded = useLoad((client) => load(client, params), JSON.stringify(params));
  return (
    <>
      <h1 class="clip" title={params.key}>
        <span class="muted">Entity</span> {params.key}
      </h1>
      <Await loaded={loaded}>
        {(all) =>
          all.length === 0 ? (
            <Panel>
              <Empty title="Nothing is known of this entity" />
            </Panel>
          ) : (
            all.map(({ entity, page, focus, stats }) => (
              <Panel
                key={entity.destination}
                title={
                  <>
                    {entity.destination} <Badge state={entity.state} />
                  </>
                }
              >
                {focus && <Answer message={focus} entity={entity} stats={stats} />}
                <Facts
                  of={{
                    'Newest complete': markLink(entity.complete),
                    'Newest sent': markLink(entity.sent) ?? 'nothing yet',
                    Unsettled: number(entity.backlog),
                    'Held until': entity.heldUntil && <When at={entity.heldUntil} />,
                  }}
                />
                {page.items.length === 0 && (
                  <Empty title="Its messages are past retention">
                    Its marks remain, so nothing older can be sent.
                  </Empty>
                )}
                <ol class="timeline">
                  {page.items.toReversed().map((message) => (
                    <Arrival
                      key={message.id}
                      message={message}
                      holds={message.id === entity.head}
                      successor={page.items.find(({ id }) => id === message.supersededBy)}
                    />
                  ))}
                </ol>
                <Pager view="entity" params={{ ...params, destination: entity.destination }} page={page} />
              </Panel>
            ))
          )
        }
      </Await>
    </>
  );
}

const nameOf = ({ id, version }: Mark): string =>
  version === undefined ? `Message ${id}` : `Version ${version}`;

const markLink = (mark: Mark | undefined) => mark && <a href={messageLink(mark.id)}>{nameOf(mark)}</a>;

function Answer({
  message,
  entity,
  stats,
}: {
  message: MessageSummary;
  entity: Entity;
  stats: DestinationStats | undefined;
}) {
  const now = useNow();
  return (
    <div class={`answer tone-${message.state}`}>
      <p>
        <a href={messageLink(message.id)}>{nameOf(message)}</a>:{' '}
        {explain(message, { destination: stats, entity, now })}
      </p>
      <Commands message={message} />
    </div>
  );
}

function Arrival({
  message,
  holds,
  successor,
}: {
  message: MessageSummary;
  holds: boolean;
  successor: Mark | undefined;
}) {
  const { id, version, state, partial, acceptedAt } = message;
  return (
    <li class={`tone-${state}`}>
      <a class="version clip" href={messageLink(id)}>
        {version === undefined ? id : `Version ${version}`}
      </a>
      <Badge state={state} />
      {partial && <span class="muted">patch</span>}
      {holds && <strong>holds the entity</strong>}
      <span class="muted clip wide">
        {successor ? <>by {markLink(successor)}</> : <Note message={message} />}
      </span>
      <span class="muted end">
        arrived <When at={acceptedAt} />
      </span>
    </li>
  );
}
