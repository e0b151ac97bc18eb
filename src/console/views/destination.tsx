import { limits } from '../../model/limits.js';
import { isInGroup } from '../../model/member.js';
import { countAlerts } from '../../model/notes.js';
import type { Settings } from '../../model/settings.js';
import { number, span } from '../../model/words.js';
import { loadStats } from '../condition.js';
import { useLoad } from '../hooks.js';
import { Await, Empty, Facts, Panel } from '../parts/basics.js';
import { Batches } from '../parts/batches.js';
import { DestinationCard } from '../parts/destination-card.js';
import { Members } from '../parts/members.js';
import { Stuck } from '../parts/stuck.js';
import type { Route } from '../route.js';

const ALERTS_SHOWN = 20;

/** A destination, a group or one of a group's members. */
export function DestinationView({ params }: Pick<Route, 'params'>) {
  const { name = '' } = params;
  const loaded = useLoad(async (client) => {
    const destination = client.destination(name);
    return Promise.all([
      client.stats().then((all) => loadStats(client, name, all)),
      destination.settings,
      client.activity(),
    ]);
  }, name);
  return (
    <Await loaded={loaded}>
      {([stats, settings, activity]) => (
        <>
          <h1 class="clip">
            {stats.members ? 'Group' : 'Destination'} {name}
          </h1>
          <div class="columns">
            <DestinationCard name={name} stats={stats} activity={activity} />
            <Panel title="Settings">
              {settings ? (
                <Facts
                  of={
                    stats.members ? { 'Requests at once': number(settings.concurrency) } : describe(settings)
                  }
                />
              ) : (
                <Empty title="They are not known here">
                  A member has settings only while it has work, at the replica that delivers it.
                </Empty>
              )}
            </Panel>
          </div>
          {countAlerts(stats) > 0 && <OwnAlerts name={name} total={countAlerts(stats)} />}
          {stats.members && <Members group={name} stats={stats} route={{ view: 'destination', params }} />}
          <Batches name={name} />
        </>
      )}
    </Await>
  );
}

function OwnAlerts({ name, total }: { name: string; total: number }) {
  // The broker gives those of a whole group, and a member's may be anywhere among them.
  const limit = name.includes('/') ? limits.pageSize : ALERTS_SHOWN;
  const loaded = useLoad((client) => client.stuck({ limit }), name);
  return (
    <Await loaded={loaded}>
      {(alerts) => (
        <Stuck
          alerts={alerts.filter(({ destination }) => isInGroup(destination, name)).slice(0, ALERTS_SHOWN)}
          total={total}
        />
      )}
    </Await>
  );
}

function describe(settings: Settings): Record<string, string | undefined> {
  const { ordering, concurrency, rateLimit, timeoutMs, retry, breaker, stuckAfterMs } = settings;
  return {
    Ordering: ordering,
    'Requests at once': number(concurrency),
    'Rate limit': rateLimit ? `${number(rateLimit.max)} in ${span(rateLimit.perMs)}` : 'none',
    Timeout: span(timeoutMs),
    // JSON turns Infinity into null.
    Attempts: Number.isFinite(retry.attempts) ? number(retry.attempts) : 'no limit',
    Backoff: `${span(retry.delayMs)} to ${span(retry.maxDelayMs)}`,
    Breaker: breaker ? `opens after ${number(breaker.failures)}` : 'off',
    'Stuck after': span(stuckAfterMs),
    'Dead letters go to': settings.deadLetter,
    'Alerts go to': settings.alerts,
  };
}
