import type { Activity, DestinationStats, Entity, ScheduleStatus } from '../../client/index.js';
import { conditionOf } from '../../model/notes.js';
import { number, plural, span } from '../../model/words.js';
import { useLive, useLoad } from '../live.js';
import { Await, Badge, Empty, Panel, Table, When } from '../parts/basics.js';
import { CommandButton } from '../parts/commands.js';
import { entityLink, link, messageLink } from '../place.js';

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
              <Card key={name} name={name} stats={each} activity={activity} />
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

function Card({ name, stats, activity }: { name: string; stats: DestinationStats; activity: Activity }) {
  const live = useLive();
  const { state, heldUntil, oldestWaitingMs, pending, sending, retrying, awaiting, faulted, delivered } =
    stats;
  const verb = state === 'paused' ? 'resume' : 'pause';
  const toggle = () =>
    live.act((client) =>
      client
        .destination(name)
        [verb]()
        .then(() => `${name} is ${verb}d.`),
    );
  const messages = (states: string) => link('messages', { destination: name, state: states });
  const condition = conditionOf(stats);

  return (
    <Panel
      title={
        <>
          {name}{' '}
          <Badge state={condition === state ? state : 'paused'}>
            {condition === 'open' ? 'breaker open' : condition}
          </Badge>
        </>
      }
      aside={
        <CommandButton onClick={toggle} aria-label={`${verb} ${name}`}>
          {verb === 'pause' ? 'Pause' : 'Resume'}
        </CommandButton>
      }
    >
      <div class="figures">
        <a href={messages('pending,sending,retrying,awaiting')}>
          <b>{number(pending + sending + retrying + awaiting)}</b>backlog
        </a>
        <a href={link('messages', { destination: name, state: 'pending,retrying', order: 'oldest' })}>
          <b>{oldestWaitingMs > 0 ? span(oldestWaitingMs) : '–'}</b>oldest waiting
        </a>
        <a href={messages('delivered')}>
          <b>{number(delivered)}</b>delivered
        </a>
        <a href={messages('faulted')} class={faulted > 0 ? 'alarm' : undefined}>
          <b>{number(faulted)}</b>faulted
        </a>
      </div>
      {heldUntil && (
        <p class="padded muted">
          The receiver asked for a pause, which ends <When at={heldUntil} />.
        </p>
      )}
      <Throughput
        stepMs={activity.stepMs}
        {...(activity.destinations[name] ?? { succeeded: [], failed: [] })}
      />
    </Panel>
  );
}

function Throughput({
  stepMs,
  succeeded,
  failed,
}: {
  stepMs: number;
  succeeded: number[];
  failed: number[];
}) {
  const peak = Math.max(1, ...succeeded.map((count, index) => count + (failed[index] ?? 0)));
  const bars = (counts: number[], below: number[]): string =>
    counts
      .map((count, index) => (count > 0 ? `M${index + 0.5},${peak - (below[index] ?? 0)}v${-count}` : ''))
      .join('');
  // The last step is still filling up.
  const rate = (counts: number[]): string =>
    `${number(Number((((counts.at(-2) ?? 0) * 1000) / stepMs).toPrecision(2)))}/s`;
  return (
    <figure class="throughput">
      <svg viewBox={`0 0 ${succeeded.length} ${peak}`} preserveAspectRatio="none">
        <title>Attempts over the last {span(stepMs * succeeded.length)}</title>
        <path class="tone-delivered" d={bars(succeeded, [])} />
        <path class="tone-faulted" d={bars(failed, succeeded)} />
      </svg>
      <figcaption>
        <span>last {span(stepMs * succeeded.length)}</span>
        <span class="key tone-delivered">{rate(succeeded)} succeed</span>
        <span class="key tone-faulted">{rate(failed)} fail</span>
      </figcaption>
    </figure>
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
