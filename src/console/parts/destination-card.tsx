import type { Activity, DestinationStats } from '../../client/index.js';
import { conditionOf } from '../../model/notes.js';
import { number, span } from '../../model/words.js';
import { useLive } from '../hooks.js';
import { link } from '../route.js';
import { Badge, Panel, When } from './basics.js';
import { CommandButton } from './commands.js';

export function DestinationCard({
  name,
  stats,
  activity,
}: {
  name: string;
  stats: DestinationStats;
  activity: Activity;
}) {
  const live = useLive();
  const { state, heldUntil, oldestWaitingMs, pending, sending, retrying, awaiting, faulted, delivered } =
    stats;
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
        <>
          {name} <Condition stats={stats} />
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

/** Shows the most serious condition, since a destination can be failing or stuck while its breaker is closed. */
function Condition({ stats }: { stats: DestinationStats }) {
  const { state, health, stuckSince, stuckEntities } = stats;
  const condition = conditionOf(stats);
  if (condition !== state) return <Badge state="paused">{condition}</Badge>;
  if (state !== 'healthy') return <Badge state={state}>{state === 'open' ? 'breaker open' : state}</Badge>;
  if (health !== 'ok') return <Badge state={health === 'held' ? 'paused' : 'open'}>{health}</Badge>;
  if (stuckSince !== undefined) return <Badge state="open">stuck</Badge>;
  return stuckEntities > 0 ? (
    <Badge state="open">{number(stuckEntities)} stuck</Badge>
  ) : (
    <Badge state={state} />
  );
}

function Throughput({ stepMs, succeeded, failed }: { stepMs: number } & Activity['destinations'][string]) {
  const peak = Math.max(1, ...succeeded.map((count, index) => count + (failed[index] ?? 0)));
  const bars = (counts: number[], below: number[]): string =>
    counts
      .map((count, index) => (count > 0 ? `M${index + 0.5},${peak - (below[index] ?? 0)}v${-count}` : ''))
      .join('');
  // The rate comes from the step before the last, since the last is incomplete.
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
