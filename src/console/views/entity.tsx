import type { Client, Mark, MessageSummary } from '../../client/index.js';
import { nameOf } from '../../model/explain.js';
import { number } from '../../model/words.js';
import { useLoad } from '../hooks.js';
import { Answer, MarkLink, withWaits } from '../parts/answer.js';
import { Await, Badge, Empty, Facts, Panel, When } from '../parts/basics.js';
import { Note } from '../parts/message-table.js';
import { PAGE_SIZE, Pager } from '../parts/pager.js';
import { destinationLink, link, messageLink, type Route } from '../route.js';
import { destinationsWith } from '../whereabouts.js';

/** A topic can give an entity to thousands of members. */
const DESTINATIONS_SHOWN = 20;

async function loadAt(client: Client, destination: string, { key = '', cursor }: Route['params']) {
  const [entity, page] = await Promise.all([
    client.entity(destination, key),
    client.list({ destination, entity: key, limit: PAGE_SIZE, cursor }),
  ]);
  if (!entity) return undefined;
  const explained = async (id: string | undefined) => {
    if (id === undefined) return undefined;
    const message = page.items.find((each) => each.id === id) ?? (await client.summary(id));
    return message && withWaits(client, message);
  };
  const [newest, older] = await Promise.all([
    explained(entity.newest?.id),
    explained(entity.head === entity.newest?.id ? undefined : entity.head),
  ]);
  return { entity, page, newest, older };
}

async function load(client: Client, params: Route['params']) {
  const names = await destinationsWith(client, params.key ?? '', params.destination);
  const all = await Promise.all(
    names.slice(0, DESTINATIONS_SHOWN).map((name) => loadAt(client, name, params)),
  );
  return { shown: all.filter((each) => each !== undefined), hasMore: names.length > DESTINATIONS_SHOWN };
}

export function EntityView({ params }: Pick<Route, 'params'>) {
  const loaded = useLoad((client) => load(client, params), JSON.stringify(params));
  const { key = '' } = params;
  return (
    <>
      <h1 class="clip" title={key}>
        <span class="muted">Entity</span>{' '}
        {key === key.trim() ? key : <span class="verbatim">{JSON.stringify(key)}</span>}
      </h1>
      <Await loaded={loaded}>
        {({ shown, hasMore }) => (
          <>
            {shown.length === 0 && (
              <Panel>
                <Empty title="No message or mark of this entity is kept here">
                  <a href={link('search', { q: key })}>Search every destination</a>
                </Empty>
              </Panel>
            )}
            {shown.map((each) => (
              <AtDestination key={each.entity.destination} {...each} params={params} />
            ))}
            {hasMore && (
              <p class="muted">
                More destinations have it:{' '}
                <a href={link('messages', { entity: key })}>list all its messages</a>.
              </p>
            )}
          </>
        )}
      </Await>
    </>
  );
}

type Standing = NonNullable<Awaited<ReturnType<typeof loadAt>>>;

/** The headline is about the newest version. An older one that holds the entity has a line of its own. */
function AtDestination({ entity, page, newest, older, params }: Standing & Pick<Route, 'params'>) {
  return (
    <Panel
      title={
        <>
          <a href={destinationLink(entity.destination)}>{entity.destination}</a>{' '}
          <Badge state={entity.state} />
        </>
      }
    >
      {newest && <Answer {...newest} isNamed />}
      {!newest && entity.newest && (
        <div class="answer">
          <p>{nameOf(entity.newest)}: It was sent, and is past retention or has been purged.</p>
        </div>
      )}
      {older && <Answer {...older} isNamed />}
      <Facts
        of={{
          'Newest complete': entity.complete && <MarkLink mark={entity.complete} />,
          'Newest sent': entity.sent ? <MarkLink mark={entity.sent} /> : 'none that the receiver has',
          Unsettled: number(entity.backlog),
          'Held until': entity.heldUntil && <When at={entity.heldUntil} />,
        }}
      />
      {page.items.length === 0 && (
        <Empty title="Its messages are past retention, or have been purged">
          {entity.sent && 'Its marks remain, so nothing older can be sent.'}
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
  const { id, version, state, partial, replayOf, acceptedAt } = message;
  return (
    <li class={`tone-${state}`}>
      <a class="version clip" href={messageLink(id)}>
        {version === undefined ? id : `Version ${version}`}
      </a>
      <Badge state={state} />
      {partial && <span class="muted">patch</span>}
      {replayOf && <span class="muted">replay</span>}
      {holds && <strong>holds the entity</strong>}
      <span class="muted clip wide">
        {successor ? (
          <>
            by <MarkLink mark={successor} />
          </>
        ) : (
          <Note message={message} />
        )}
      </span>
      <span class="muted end">
        accepted <When at={acceptedAt} />
      </span>
    </li>
  );
}
