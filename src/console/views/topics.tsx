import type { TopicInfo } from '../../client/index.js';
import { plural } from '../../model/words.js';
import { loadStats } from '../condition.js';
import { usePointer } from '../hold.js';
import { useLoad } from '../hooks.js';
import { Await, Empty, Panel, Table } from '../parts/basics.js';
import { DestinationCell, HEALTH_COLUMNS, HealthCells } from '../parts/health.js';
import { MessageList } from '../parts/message-list.js';
import { PAGE_SIZE } from '../parts/pager.js';
import { link, type Route } from '../route.js';

/** Each subscriber's stats take a request, so only this many are shown. */
const SUBSCRIBERS_SHOWN = 50;

export function Topics({ params }: Pick<Route, 'params'>) {
  const loaded = useLoad((client) => client.topics());
  return (
    <>
      <h1>Topics</h1>
      <Await loaded={loaded}>
        {(topics) => {
          const name = params.name ?? topics[0]?.name;
          if (name === undefined) return <Empty title="No topics are configured" />;
          return (
            <>
              <div class="filters">
                {topics.map((each) => (
                  <a
                    key={each.name}
                    class="chip clip tone-pending"
                    title={each.name}
                    href={link('topics', { name: each.name })}
                    aria-current={each.name === name}
                  >
                    {each.name}
                  </a>
                ))}
              </div>
              <Subscribers topic={topics.find((each) => each.name === name)} />
              <Published topic={name} params={params} />
            </>
          );
        }}
      </Await>
    </>
  );
}

function Subscribers({ topic }: { topic: TopicInfo | undefined }) {
  const all = topic?.subscribers ?? [];
  const loaded = useLoad(async (client) => {
    const own = await client.stats();
    const withStats = all.slice(0, SUBSCRIBERS_SHOWN).map(async (each) => ({
      ...each,
      stats: await loadStats(client, each.name, own),
    }));
    return Promise.all(withStats);
  }, JSON.stringify(all));
  if (!topic) return <Empty title="This broker has no such topic" />;
  const count =
    all.length > SUBSCRIBERS_SHOWN &&
    `The first ${SUBSCRIBERS_SHOWN} of ${plural(all.length, 'subscriber')}. `;
  return (
    <Panel
      title="Subscribers"
      aside={
        all.length > 0 && (
          <span class="muted">{count}Their figures count all of their messages, from any topic.</span>
        )
      }
    >
      {topic.subscribers ? (
        <Await loaded={loaded}>
          {(subscribers) => (
            <Table head={['Subscriber', 'Gets', ...HEALTH_COLUMNS]}>
              {subscribers.map(({ name, hasWhen, hasMap, stats }) => (
                <tr key={name}>
                  <DestinationCell name={name} />
                  <td data-label="gets">
                    {hasWhen ? 'some' : 'all'}
                    {hasMap && ', mapped'}
                  </td>
                  <HealthCells stats={stats} />
                </tr>
              ))}
            </Table>
          )}
        </Await>
      ) : (
        <Empty title="A function chooses them for each message" />
      )}
    </Panel>
  );
}

function Published({ topic, params }: { topic: string } & Pick<Route, 'params'>) {
  const filter = { topic, cursor: params.cursor, limit: PAGE_SIZE };
  const loaded = useLoad(
    (client) => Promise.all([client.list(filter), client.stats()]),
    JSON.stringify(filter),
  );
  const pointer = usePointer();
  return (
    <div {...pointer.handlers}>
      <Panel title="Published" aside={<span class="muted">One message for each subscriber.</span>}>
        <Await loaded={loaded}>
          {([page, stats]) => (
            <MessageList
              view="topics"
              params={{ ...params, name: topic }}
              page={page}
              stats={stats}
              isPointedAt={pointer.isOver}
              empty={<Empty title="The store has no message of this topic" />}
            />
          )}
        </Await>
      </Panel>
    </div>
  );
}
