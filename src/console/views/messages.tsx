import { useLayoutEffect, useState } from 'preact/hooks';
import type { DestinationStats, ListFilter, MessageFilter } from '../../client/index.js';
import { parseSpan } from '../../model/words.js';
import { charts } from '../charts.js';
import { usePointer } from '../hold.js';
import { useLoad } from '../hooks.js';
import { maySend, statsFor } from '../offers.js';
import { Await, Empty, Panel } from '../parts/basics.js';
import { ConfirmButton } from '../parts/commands.js';
import { MessageList } from '../parts/message-list.js';
import { PAGE_SIZE } from '../parts/message-table.js';
import { aboutFilter } from '../questions.js';
import { go, link, type Route } from '../route.js';

type Params = Route['params'];

const SPANS = ['15m', '1h', '6h', '1d', '7d'];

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
      <Filters params={params} names={Object.keys(stats)} />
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

function Filters({ params, names }: { params: Params; names: string[] }) {
  const states = params.state?.split(',') ?? [];
  const entity = params.entity ?? '';
  const [typed, setTyped] = useState(entity);
  useLayoutEffect(() => setTyped(entity), [JSON.stringify(params)]);

  // What has been typed goes along with any other change, so that the box never shows a filter that is not applied.
  const changed = (change: Params): string => {
    const { cursor, trail, sequencer, ...kept } = params;
    return link('messages', { ...kept, entity: typed || undefined, ...change });
  };
  const enter = (): void => {
    // The box also loses the focus when Back takes it off the page.
    if (typed !== entity && location.hash.startsWith(link('messages'))) go(changed({}));
  };
  const toggled = (state: string): string => {
    const others = states.filter((each) => each !== state);
    return changed({ state: (states.includes(state) ? others : [...others, state]).join(',') || undefined });
  };
  /** The address may name what is not among the options, such as a group's member. It is then added. */
  const choice = (
    name: string,
    label: string,
    none: string,
    options: string[],
    title = (text: string) => text,
  ) => (
    <select
      aria-label={label}
      value={params[name] ?? ''}
      onChange={({ currentTarget }) => go(changed({ [name]: currentTarget.value || undefined }))}
    >
      {[...new Set(['', ...options, params[name] ?? ''])].map((option) => (
        <option key={option} value={option}>
          {option ? title(option) : none}
        </option>
      ))}
    </select>
  );

  return (
    <div class="filters">
      {choice('destination', 'Destination', 'Any destination', names)}
      <span class="typed">
        <input
          aria-label="Entity"
          placeholder="Any entity"
          value={typed}
          onInput={({ currentTarget }) => setTyped(currentTarget.value)}
          onBlur={enter}
          onKeyDown={({ key, isComposing }) => {
            if (key === 'Enter' && !isComposing) enter();
            if (key === 'Escape') setTyped(entity);
          }}
        />
        {typed !== entity && <small>Not applied yet. Press Enter.</small>}
      </span>
      {choice('within', 'Accepted', 'Any time', SPANS, (span) =>
        parseSpan(span) ? `In the last ${span}` : 'Any time',
      )}
      {choice(
        'order',
        'Order',
        'Newest first',
        ['oldest'],
        (order) => `${order === 'oldest' ? 'Oldest' : 'Newest'} first`,
      )}
      <span class="chips">
        {charts.message.states.map(({ name: state }) => (
          <a
            key={state}
            class={`chip tone-${state}`}
            href={toggled(state)}
            aria-current={states.includes(state)}
          >
            {state}
          </a>
        ))}
      </span>
    </div>
  );
}
