import type { ComponentChildren } from 'preact';
import type { DestinationStats, Failure } from '../../client/index.js';
import { groupPart } from '../../model/member.js';
import { isHeldByGroup } from '../../model/notes.js';
import { number, plural, span } from '../../model/words.js';
import { assess, backlogOf, isBreakerOpen, oldestWait } from '../condition.js';
import { destinationLink, link } from '../route.js';
import { Badge, When } from './basics.js';

/** Messages that are on their way count as held up once the oldest has waited this long. */
const HELD_UP_MS = 5000;

export function ConditionBadge({ stats }: { stats: DestinationStats }) {
  const { label, severity } = assess(stats);
  return <Badge state={severity}>{label}</Badge>;
}

export function DestinationCell({ name, label = name }: { name: string; label?: string }) {
  return (
    <td class="clip" title={name}>
      <a href={destinationLink(name)}>{label}</a>
    </td>
  );
}

export function FailureNote({ failure: { at, code, reason } }: { failure: Failure }) {
  const cause = reason.includes(code) ? reason : [code, reason].filter(Boolean).join(': ');
  return (
    <span title={cause}>
      <When at={at} />, {cause}
    </span>
  );
}

/** The same rows whatever the health, so that no card changes its height and moves another's buttons. */
export function HealthFacts({ name, stats }: { name: string; stats: DestinationStats }) {
  const { lastFailure, lastSuccessAt, health } = stats;
  const holdUps = holdUpsOf(name, stats).filter(Boolean);
  return (
    <dl class="health">
      <dt>Held up</dt>
      <dd class="hold-ups">{holdUps.length > 0 ? holdUps : 'nothing'}</dd>
      <dt>Last success</dt>
      <dd>{lastSuccessAt === undefined ? 'none' : <When at={lastSuccessAt} />}</dd>
      <dt>Last failure</dt>
      <dd class={health === 'failing' ? 'failure problem' : 'failure'}>
        {lastFailure ? <FailureNote failure={lastFailure} /> : 'none'}
      </dd>
    </dl>
  );
}

function holdUpsOf(name: string, stats: DestinationStats): ComponentChildren[] {
  const { state, heldUntil, stuckSince, stuckEntities, blockedEntities, members } = stats;
  const { health, oldestWaitingMs, retrying, pending, sending } = stats;
  const isSlow = oldestWaitingMs >= HELD_UP_MS;
  const item = (text: string, href = destinationLink(name)) => <a href={href}>{text}</a>;
  const inState = (state: string): string => link('messages', { destination: name, state });
  const membersThatAre = (condition: 'stuck' | 'failing' | 'paused') =>
    members?.[condition] &&
    item(
      `${plural(members[condition], 'member')} ${condition}`,
      link('destination', { name, health: condition }),
    );
  return [
    isHeldByGroup(stats) && item('its group is paused', destinationLink(groupPart(name) ?? name)),
    stuckSince !== undefined &&
      (membersThatAre('stuck') || item(`stuck for ${span(Math.max(0, Date.now() - stuckSince))}`)),
    stuckEntities > 0 && item(`${plural(stuckEntities, 'change')} stuck`),
    heldUntil !== undefined && (
      <span key="held">
        Retry-After ends <When at={heldUntil} />
      </span>
    ),
    // In a paused group, every member is listed as paused.
    health !== 'paused' && membersThatAre('failing'),
    health !== 'paused' && membersThatAre('paused'),
    blockedEntities > 0 &&
      item(`${number(blockedEntities)} blocked`, link('dead-letters', { destination: name })),
    retrying > 0 && item(`${number(retrying)} retrying`, inState('retrying')),
    (health !== 'ok' || isSlow) && pending > 0 && item(`${number(pending)} pending`, inState('pending')),
    isSlow && sending > 0 && item(`${number(sending)} sending`, inState('sending')),
    isBreakerOpen(state) && <span key="breaker">breaker open</span>,
  ];
}

export const HEALTH_COLUMNS = [
  'Health',
  '#Backlog',
  '#Oldest waiting',
  '#Delivered',
  '#Faulted',
  'Last failure',
];

/** The cells for `HEALTH_COLUMNS`. */
export function HealthCells({ stats }: { stats: DestinationStats }) {
  const figures = {
    backlog: number(backlogOf(stats)),
    oldest: oldestWait(stats),
    delivered: number(stats.delivered),
    faulted: number(stats.faulted),
  };
  return (
    <>
      <td>
        <ConditionBadge stats={stats} />
      </td>
      {Object.entries(figures).map(([label, figure]) => (
        <td key={label} class="number" data-label={label}>
          {figure}
        </td>
      ))}
      <td class="clip note muted">{stats.lastFailure && <FailureNote failure={stats.lastFailure} />}</td>
    </>
  );
}
