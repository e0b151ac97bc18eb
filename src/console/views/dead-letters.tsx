import type { FaultGroup } from '../../client/index.js';
import { number } from '../../model/words.js';
import { faultTitle } from '../explain.js';
import { useLoad } from '../hooks.js';
import { Await, Empty, Panel, Table } from '../parts/basics.js';
import { ConfirmButton } from '../parts/commands.js';
import { MessageTable, PAGE_SIZE, Pager } from '../parts/message-table.js';
import { link, type Route } from '../route.js';

const GROUPS_SHOWN = 50;

const filterOf = ({ destination, kind, code }: FaultGroup) => ({ destination, kind, code });

export function DeadLetters({ params }: Pick<Route, 'params'>) {
  const loaded = useLoad((client) => client.faults());
  const isChosen = ({ destination, kind, code }: FaultGroup) =>
    destination === params.destination && kind === params.kind && code === params.code;
  return (
    <>
      <h1>Dead letters</h1>
      <Await loaded={loaded}>
        {(groups) => {
          const chosen = groups.find(isChosen) ?? groups[0];
          if (!chosen)
            return (
              <Panel>
                <Empty title="There are no dead letters">
                  A message that is rejected, expires or runs out of attempts waits here.
                </Empty>
              </Panel>
            );
          return (
            <>
              <Panel
                title="By cause"
                aside={groups.length > GROUPS_SHOWN && <span class="muted">The {GROUPS_SHOWN} largest</span>}
              >
                <Table head={['Cause', 'Code', 'Destination', '#Messages', '']}>
                  {groups.slice(0, GROUPS_SHOWN).map((group) => (
                    <Group key={link('', filterOf(group))} group={group} isChosen={group === chosen} />
                  ))}
                </Table>
              </Panel>
              <Members group={chosen} cursor={isChosen(chosen) ? params.cursor : undefined} />
            </>
          );
        }}
      </Await>
    </>
  );
}

function Group({ group, isChosen }: { group: FaultGroup; isChosen: boolean }) {
  const { destination, kind, code, count } = group;
  return (
    <tr aria-current={isChosen}>
      <td>
        <a href={link('dead-letters', filterOf(group))}>{faultTitle(kind)}</a>
      </td>
      <td class="clip wide" title={code}>
        <code>{code}</code>
      </td>
      <td class="clip">{destination}</td>
      <td class="number" data-label="messages">
        {number(count)}
      </td>
      <td class="end">
        <span class="commands">
          <ConfirmButton verb="redrive" target={filterOf(group)} count={count} label="Redrive all" />
          <ConfirmButton verb="cancel" target={filterOf(group)} count={count} label="Cancel all" />
        </span>
      </td>
    </tr>
  );
}

function Members({ group, cursor }: { group: FaultGroup; cursor: string | undefined }) {
  const params = { ...filterOf(group), cursor };
  const loaded = useLoad(
    (client) => client.list({ ...params, state: 'faulted', limit: PAGE_SIZE }),
    JSON.stringify(params),
  );
  return (
    <Panel title={[faultTitle(group.kind), group.code].filter(Boolean).join(': ')}>
      <Await loaded={loaded}>
        {(page) => (
          <>
            <MessageTable messages={page.items} commands />
            <Pager view="dead-letters" params={params} page={page} />
          </>
        )}
      </Await>
    </Panel>
  );
}
