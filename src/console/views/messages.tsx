import type { DestinationStats, ListFilter, MessageFilter } from '../../client/index.js';
import { parseSpan } from '../../model/words.js';
import { usePointer } from '../hold.js';
import { useLoad } from '../hooks.js';
import { maySend, statsFor } from '../offers.js';
import { Await, Empty, Panel } from '../parts/basics.js';
import { ConfirmButton } from '../parts/confirmation.js';
import { MessageFilters } from '../parts/message-filters.js';
import { MessageList } from '../parts/message-list.js';
import { PAGE_SIZE } from '../parts/pager.js';
import { aboutFilter } from '../questions.js';
import type { Route } from '../route.js';

type Params = Route['params'];

/** It has no field that is `undefined`, which a command would refuse. */
function filterOf({ destination, entity, state, within }: Params): MessageFilter {
  const withinMs = parseSpan(within ?? '');
  const filter = { destination, entity, state: state?.split(','), since: withinMs && Date.now() - withinMs };
  return Object.fromEntries(Object.entries(filter).filter(([, value]) => value));
}

export function Messages({ params }: Pick<Route, 'params'>) {
  const { order, cursor, sequencer, state = '' } = params;
  const key = JSON.stringify(params);
  const loaded = useLoad(
    (client) => client.list({ ...filterOf(params), order, cursor, limit: PAGE_SIZE } as ListFilter),
    key,
  );
  const stats = useLoad((client) => client.stats()).result?.data ?? {};
  const { isOver, handlers } = usePointer();

  return (
    <>
      <h1>Messages</h1>
      {sequencer && (
        <p class="lead">
          These are all {state.replaceAll(',', ' and ')} messages, not only those whose sequencer is{' '}
          {sequencer}. Open an entity to see its sequencer's state.
        </p>
      )}
      <MessageFilters params={params} names={Object.keys(stats)} />
      <div {...handlers}>
        <Panel>
          <Await loaded={loaded}>
            {(page) => (
              <MessageList
                key={key}
                view="messages"
                {...{ params, page, stats }}
                isPointedAt={isOver}
                commands={<ForAll params={params} stats={stats} />}
                empty={<Empty title="No messages match">They will appear here as they come.</Empty>}
              />
            )}
          </Await>
        </Panel>
      </div>
    </>
  );
}

/** A command for the whole filter is offered only if all that it lists is in a state for that command. */
function ForAll({ params, stats }: { params: Params; stats: Record<string, DestinationStats> }) {
  const own = statsFor(stats, params.destination ?? '');
  const isOnly = (...states: string[]) => params.state?.split(',').every((state) => states.includes(state));
  if (isOnly('delivered') && own?.configured !== false)
    return (
      <ConfirmButton
        key="replay"
        label="Replay all"
        ask={(client) => aboutFilter(client, 'replay', filterOf(params))}
      />
    );
  if (isOnly('pending', 'retrying') && maySend(own))
    return (
      <ConfirmButton
        key="retry"
        label="Retry all now"
        ask={(client) => aboutFilter(client, 'retryNow', filterOf(params))}
      />
    );
  return null;
}
