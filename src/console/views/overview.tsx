import type { Entity, ScheduleStatus } from '../../client/index.js';
import { number, plural } from '../../model/words.js';
import { useLoad } from '../hooks.js';
import { Await, Badge, Empty, Panel, Table, When } from '../parts/basics.js';
import { DestinationCard } from '../parts/destination-card.js';
import { entityLink, link, messageLink } from '../route.js';

export function Overview() {
  const loaded = useLoad((client) =>
    Promise.all([client.stats(), client.activity(), client.blocked({ limit: 5 }), client.schedules()]),
  );
  return (
    <Await loaded={loaded}>
      {([stats, activity, blocked, schedules]) => (
        <>
          <h1>Destinations</h1>
          {Object.keys(stats).length === 0 && <Empty title="No destinations are configured" />}
          <div class="cards">
            {Object.entries(stats).map(([name, each]) => (
              <DestinationCard key={name} name={name} stats={each} activity={activity} />
            ))}
          </div>
          <Blocked
            entities={blocked}
            total={Object.values(stats).reduce((sum, each) => sum + each.blockedEntities, 0)}
          />
          <Schedules schedules={schedules} />
        </>
      )}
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
              <td>{destination}</td>
              <td data-label="held by">
                <a class="id" href={messageLink(head)}>
                  {head}
                </a>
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
              <td>{name}</td>
              <td>{destination}</td>
              <td>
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
              <td class="muted" data-label="skipped">
                {skipped > 0 ? `${plural(skipped, 'tick')}, the last as ${skips.at(-1)?.reason}` : 'none'}
              </td>
            </tr>
          ))}
        </Table>
      )}
    </Panel>
  );
}
