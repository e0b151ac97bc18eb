import type { Client, DestinationStats, FaultGroup, MessageFilter } from '../../client/index.js';
import { kindTitle } from '../../model/explain.js';
import { ANY_REST } from '../../model/fault-reason.js';
import { number } from '../../model/words.js';
import { type Cause, groupsWithin } from '../causes.js';
import { usePointer, useRows } from '../hold.js';
import { useLoad } from '../hooks.js';
import { mayRedrive, NO_REDRIVE, statsFor } from '../offers.js';
import { Await, Empty, Facts, Panel } from '../parts/basics.js';
import { ConfirmButton } from '../parts/confirmation.js';
import { HeldNote, MessageList } from '../parts/message-list.js';
import { PAGE_SIZE } from '../parts/pager.js';
import { aboutFilter, describeFilter } from '../questions.js';
import { link, type Route } from '../route.js';

const GROUPS_SHOWN = 50;
const FIELDS = ['destination', 'kind', 'code', 'reason'] as const;

type Stats = Record<string, DestinationStats>;

const causeIn = (source: Cause | Route['params']): Cause =>
  Object.fromEntries(
    FIELDS.flatMap((field) => (source[field] === undefined ? [] : [[field, source[field]]])),
  );

const groupLink = (group: Cause): string => link('dead-letters', causeIn(group));

async function load(client: Client, cause: Cause, cursor: string | undefined) {
  const [all, page, stats] = await Promise.all([
    client.faults({ destination: cause.destination }),
    client.list({ ...cause, state: 'faulted', cursor, limit: PAGE_SIZE }),
    client.stats(),
  ]);
  return { ...groupsWithin(all, cause), page, stats };
}

/** The address chooses the dead letters, so a link never comes to show others than those it was made for. */
export function DeadLetters({ params }: Pick<Route, 'params'>) {
  const cause = causeIn(params);
  const key = JSON.stringify(params);
  const loaded = useLoad((client) => load(client, cause, params.cursor), key);
  const isChosen = Object.keys(cause).length > 0;
  return (
    <>
      <h1>Dead letters</h1>
      {isChosen && (
        <Panel title="Only these" aside={<a href={link('dead-letters')}>Show all dead letters</a>}>
          <Facts of={describeFilter(cause)} />
          {cause.kind && NO_REDRIVE[cause.kind] && <p class="padded muted">{NO_REDRIVE[cause.kind]}</p>}
        </Panel>
      )}
      <Await loaded={loaded}>{(data) => <Lists key={key} params={params} {...data} />}</Await>
    </>
  );
}

function Lists({
  params,
  groups,
  count,
  page,
  stats,
}: Pick<Route, 'params'> & Awaited<ReturnType<typeof load>>) {
  const { isOver, handlers } = usePointer();
  const cause = causeIn(params);
  const isWhollyChosen = FIELDS.every((field) => field in cause);
  const isMember = cause.destination !== undefined && !Object.hasOwn(stats, cause.destination);
  // The groups lie above the messages, and would move those too.
  const { rows, unseen } = useRows(groups.slice(0, GROUPS_SHOWN), groupLink, isOver);
  const empty = (
    <NoneLeft isLaterPage={params.cursor !== undefined} isChosen={Object.keys(cause).length > 0} />
  );

  return (
    <div {...handlers}>
      {rows.length > (isWhollyChosen ? 1 : 0) && (
        <Panel
          title={groups.length > GROUPS_SHOWN ? `By cause: the ${GROUPS_SHOWN} largest` : 'By cause'}
          aside={<HeldNote rows={rows} unseen={unseen} />}
        >
          <table class="fitted causes">
            <thead>
              <tr>
                <th class="for-kind">Cause</th>
                <th class="for-name">Code</th>
                <th>Reason</th>
                <th class="for-name">Destination</th>
                <th class="for-count number">Messages</th>
                <th class="for-all" />
              </tr>
            </thead>
            <tbody>
              {rows.map(({ item, isStale }) => (
                <CauseRow
                  key={groupLink(item)}
                  group={item}
                  isGone={isStale && !groups.some((each) => groupLink(each) === groupLink(item))}
                  stats={stats}
                />
              ))}
            </tbody>
          </table>
        </Panel>
      )}
      <Panel>
        <MessageList
          view="dead-letters"
          {...{ params, page, stats, empty }}
          isPointedAt={isOver}
          isDeadLetters
          commands={(isWhollyChosen || isMember) && <ForAll cause={cause} count={count} stats={stats} />}
        />
      </Panel>
    </div>
  );
}

function NoneLeft({ isLaterPage, isChosen }: { isLaterPage: boolean; isChosen: boolean }) {
  if (isLaterPage) return <Empty title="No dead letters are left on this page" />;
  return isChosen ? (
    <Empty title="No such dead letters are left">
      Any that there were have been redriven, cancelled or superseded.
    </Empty>
  ) : (
    <Empty title="There are no dead letters">
      A message that is rejected, expires or runs out of attempts waits here.
    </Empty>
  );
}

function CauseRow({ group, isGone, stats }: { group: FaultGroup; isGone: boolean; stats: Stats }) {
  const { destination, kind, code, reason, count } = group;
  return (
    <tr class={isGone ? 'stale gone' : undefined}>
      <td>
        <a href={groupLink(group)}>{kindTitle(kind)}</a>
      </td>
      <td title={code}>{code && <code>{code}</code>}</td>
      <td class="note" title={reason}>
        {reason === ANY_REST ? 'any reason' : reason}
      </td>
      <td title={destination}>{destination}</td>
      <td class="number" data-label="messages">
        {number(isGone ? 0 : count)}
      </td>
      <td class="end">
        <ForAll cause={causeIn(group)} count={count} stats={stats} />
      </td>
    </tr>
  );
}

function ForAll({ cause, count, stats }: { cause: Cause; count: number | undefined; stats: Stats }) {
  const filter: MessageFilter = { ...cause, state: 'faulted' };
  return (
    <span class="commands">
      {mayRedrive(cause.kind, statsFor(stats, cause.destination ?? '')) && (
        <ConfirmButton label="Redrive all" ask={(client) => aboutFilter(client, 'redrive', filter, count)} />
      )}
      <ConfirmButton label="Cancel all" ask={(client) => aboutFilter(client, 'cancel', filter, count)} />
    </span>
  );
}
