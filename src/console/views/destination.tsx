import type { Client } from '../../client/index.js';
import { limits } from '../../model/limits.js';
import { groupPart, isInGroup } from '../../model/member.js';
import { countAlerts } from '../../model/notes.js';
import type { Settings } from '../../model/settings.js';
import { number, span } from '../../model/words.js';
import { isUnused, loadStats } from '../condition.js';
import { useLoad } from '../hooks.js';
import { Await, Badge, Empty, Facts, Panel } from '../parts/basics.js';
import { Batches } from '../parts/batches.js';
import { DestinationCard } from '../parts/destination-card.js';
import { Members } from '../parts/members.js';
import { Stuck } from '../parts/stuck.js';
import { destinationLink, type Route } from '../route.js';

const ALERTS_SHOWN = 20;

async function load(client: Client, name: string) {
  const [all, settings, activity] = await Promise.all([
    client.stats(),
    client.destination(name).settings,
    client.activity(),
  ]);
  const group = Object.hasOwn(all, name) ? undefined : groupPart(name);
  return { stats: await loadStats(client, name, all), settings, activity, group };
}

/** A destination, a group or one of a group's members. */
export function DestinationView({ params }: Pick<Route, 'params'>) {
  const { name = '' } = params;
  const loaded = useLoad((client) => load(client, name), name);
  return (
    <Await loaded={loaded}>
      {({ stats, settings, activity, group }) => (
        <>
          <h1 class="clip">
            {stats.members ? 'Group' : 'Destination'} {name}
          </h1>
          {group && (
            <p class="lead">
              A member of the group <a href={destinationLink(group)}>{group}</a>.
            </p>
          )}
          <div class="columns">
            {/* The broker answers for any key, even a mistyped one, which must not look healthy. */}
            <DestinationCard
              name={name}
              stats={stats}
              activity={activity}
              badge={group && isUnused(stats) ? <Badge state="idle">no messages</Badge> : undefined}
            />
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
          {stats.members && <Members group={name} route={{ view: 'destination', params }} />}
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
    Attempts: Number.isFinite(retry.attempts) ? number(retry.attempts) : 'no limit',
    Backoff: [...new Set([retry.delayMs, retry.maxDelayMs])].map((ms) => span(ms)).join(' to '),
    Breaker: breaker ? `opens after ${number(breaker.failures)}` : 'off',
    'Stuck after': span(stuckAfterMs),
    'Dead letters go to': settings.deadLetter,
    'Alerts go to': settings.alerts,
  };
}
