import type { ComponentChildren } from 'preact';
import type { Activity, DestinationStats } from '../../client/index.js';
import { number, span } from '../../model/words.js';
import { backlogOf, oldestWait } from '../condition.js';
import { useLive } from '../hooks.js';
import { destinationLink, link } from '../route.js';
import { Panel } from './basics.js';
import { CommandButton } from './command-button.js';
import { DestinationCommands } from './commands.js';
import { ConditionBadge, HealthFacts } from './health.js';

export function DestinationCard({
  name,
  stats,
  activity,
  badge = <ConditionBadge stats={stats} />,
}: {
  name: string;
  stats: DestinationStats;
  activity: Activity;
  badge?: ComponentChildren;
}) {
  const live = useLive();
  const { state, faulted, delivered } = stats;
  // A group's members have none of their own.
  const outcomes = activity.destinations[name];
  const verb = state === 'paused' ? 'resume' : 'pause';
  const toggle = () =>
    live.act(async (client) => {
      await client.destination(name)[verb]();
      return `${name} is ${verb}d.`;
    });
  const messages = (states: string) => link('messages', { destination: name, state: states });

  return (
    <Panel
      title={
        <span class="card-title">
          <a class="clip" title={name} href={destinationLink(name)}>
            {name}
          </a>{' '}
          {badge}
        </span>
      }
      aside={
        <CommandButton class="toggle" onClick={toggle} aria-label={`${verb} ${name}`}>
          {verb === 'pause' ? 'Pause' : 'Resume'}
        </CommandButton>
      }
    >
      <div class="figures">
        <a href={messages('pending,sending,retrying,awaiting')}>
          <b>{number(backlogOf(stats))}</b>backlog
        </a>
        <a href={link('messages', { destination: name, state: 'pending,retrying', order: 'oldest' })}>
          <b>{oldestWait(stats)}</b>oldest waiting
        </a>
        <a href={messages('delivered')}>
          <b>{number(delivered)}</b>delivered
        </a>
        <a href={link('dead-letters', { destination: name })} class={faulted > 0 ? 'alarm' : undefined}>
          <b>{number(faulted)}</b>faulted
        </a>
      </div>
      <HealthFacts name={name} stats={stats} />
      {outcomes && <Throughput stepMs={activity.stepMs} {...outcomes} />}
      <footer class="card-commands">
        <a class="more" href={destinationLink(name)}>
          {stats.members ? 'Members' : 'Details'}
        </a>
        <DestinationCommands name={name} stats={stats} />
      </footer>
    </Panel>
  );
}

function Throughput({ stepMs, succeeded, failed }: { stepMs: number } & Activity['destinations'][string]) {
  const peak = Math.max(1, ...succeeded.map((count, index) => count + (failed[index] ?? 0)));
  const bars = (counts: number[], below: number[]): string =>
    counts
      .map((count, index) => (count > 0 ? `M${index + 0.5},${peak - (below[index] ?? 0)}v${-count}` : ''))
      .join('');
  // Totals, since backoffs soon bring the rate of failures down to nothing.
  const total = (counts: number[]): string => number(counts.reduce((sum, count) => sum + count, 0));
  return (
    <figure class="throughput">
      <svg viewBox={`0 0 ${succeeded.length} ${peak}`} preserveAspectRatio="none">
        <title>Attempts over the last {span(stepMs * succeeded.length)}</title>
        <path class="tone-delivered" d={bars(succeeded, [])} />
        <path class="tone-faulted" d={bars(failed, succeeded)} />
      </svg>
      <figcaption>
        <span>last {span(stepMs * succeeded.length)}</span>
        <span class="key tone-delivered">{total(succeeded)} succeeded</span>
        <span class="key tone-faulted">{total(failed)} failed</span>
      </figcaption>
    </figure>
  );
}
