import type { DestinationStats, Entity, ScheduleStatus } from '../../client/index.js';
import { countAlerts } from '../../model/notes.js';
import { number, plural } from '../../model/words.js';
import { useLoad } from '../hooks.js';
import { Await, Badge, Empty, IdLink, Panel, Table, When } from '../parts/basics.js';
import { DestinationCards } from '../parts/destination-cards.js';
import { DestinationCell } from '../parts/health.js';
import { Stuck } from '../parts/stuck.js';
import { entityLink, link, messageLink, type Route } from '../route.js';

const OF_EACH_DESTINATION = { limit: 5 };

export function Overview({ params }: Pick<Route, 'params'>) {
  const health = useLoad((client) => Promise.all([client.stats(), client.activity()]));
  // These are asked of the partitions' owners. One that is frozen must not hold the cards up.
  const details = useLoad((client) =>
    Promise.all([client.stuck(OF_EACH_DESTINATION), client.blocked(OF_EACH_DESTINATION), client.schedules()]),
  );
  return (
    <Await loaded={health}>
      {([stats, activity]) => {
        const total = (count: (each: DestinationStats) => number): number =>
          Object.values(stats).reduce((sum, each) => sum + count(each), 0);
        return (
          <>
            <h1>Destinations</h1>
            <DestinationCards stats={stats} activity={activity} params={params} />
            <Await loaded={details}>
              {([alerts, blocked, schedules]) => (
                <>
                  <Stuck alerts={alerts} total={total(countAlerts)} />
                  <Blocked entities={blocked} total={total((each) => each.blockedEntities)} />
                  <Schedules schedules={schedules} />
                </>
              )}
            </Await>
          </>
        );
      }}
    </Await>
  );
}

function Blocked({ entities, total }: { entities: Entity[]; total: number }) {
  const more = total > entities.length && <a href={link('dead-letters')}>{number(total)} in all</a>;
  return (
    <Panel title="Blocked entities" aside={more}>
      {entities.length === 0 ? (
        <Empty title="No entity is blocked">
          An entity is blocked while the first message in its line is faulted.
        </Empty>
      ) : (
        <Table head={['Entity', 'Destination', 'Held by', '#Waiting behind it']}>
          {entities.map(({ destination, key, head = '', backlog }) => (
            <tr key={head}>
              <td class="clip">
                <a href={entityLink(destination, key)}>{key}</a>
              </td>
              <DestinationCell name={destination} />
              <td data-label="held by">
                <IdLink id={head} />
              </td>
              <td class="number" data-label="waiting behind it">
                {number(backlog - 1)}
              </td>
            </tr>
          ))}
        </Table>
      )}
    </Panel>
  );
}

function Schedules({ schedules }: { schedules: ScheduleStatus[] }) {
  return (
    <Panel title="Schedules">
      {schedules.length === 0 ? (
        <Empty title="There are no schedules" />
      ) : (
        <Table head={['Schedule', 'Destination', 'When', 'Last run', 'Next run', 'Skipped']}>
          {schedules.map(({ name, destination, cron, timeZone, lastRun, nextAt, skipped, skips }) => (
            <tr key={name}>
              <td class="clip" title={name}>
                {name}
              </td>
              <td class="clip" title={destination}>
                {destination}
              </td>
              <td class="reason">
                <code>{cron}</code> <span class="muted">{timeZone}</span>
              </td>
              <td data-label="last run">
                {lastRun ? (
                  <>
                    <a href={messageLink(lastRun.id)}>
                      <When at={lastRun.at} />
                    </a>{' '}
                    {lastRun.state && <Badge state={lastRun.state} />}
                  </>
                ) : (
                  <span class="muted">not yet</span>
                )}
              </td>
              <td data-label="next">{nextAt && <When at={nextAt} />}</td>
              <td class="reason muted" data-label="skipped">
                {skipped > 0 ? `${plural(skipped, 'tick')}, the last as ${skips.at(-1)?.reason}` : 'none'}
              </td>
            </tr>
          ))}
        </Table>
      )}
    </Panel>
  );
}
