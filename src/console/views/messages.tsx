import type { ListFilter } from '../../client/index.js';
import { charts } from '../charts.js';
import { useLoad } from '../hooks.js';
import { Await, Empty, Panel } from '../parts/basics.js';
import { MessageTable, PAGE_SIZE, Pager } from '../parts/message-table.js';
import { go, link, type Route } from '../route.js';

export function Messages({ params }: Pick<Route, 'params'>) {
  const { destination, entity, order, cursor, sequencer } = params;
  const states = params.state?.split(',') ?? [];
  const filter = {
    destination,
    entity,
    order,
    cursor,
    state: params.state && states,
    limit: PAGE_SIZE,
  } as ListFilter;
  const page = useLoad((client) => client.list(filter), JSON.stringify(params));
  const names = Object.keys(useLoad((client) => client.stats()).result?.data ?? {});

  const changed = (change: Route['params']): string =>
    link('messages', { ...params, cursor: undefined, sequencer: undefined, ...change });
  const onChange = (name: string) => (event: Event) =>
    go(changed({ [name]: (event.target as HTMLInputElement).value || undefined }));
  const toggled = (state: string): string =>
    changed({
      state:
        (states.includes(state) ? states.filter((each) => each !== state) : [...states, state]).join(',') ||
        undefined,
    });

  return (
    <>
      <h1>Messages</h1>
      {sequencer && (
        <p class="lead">
          These are all {states.join(' and ')} messages, not only those whose sequencer is {sequencer}. Open
          an entity to see its sequencer's state.
        </p>
      )}
      <div class="filters">
        <select aria-label="Destination" value={destination ?? ''} onChange={onChange('destination')}>
          <option value="">Any destination</option>
          {names.map((name) => (
            <option key={name} value={name}>
              {name}
            </option>
          ))}
        </select>
        <input
          key={entity}
          aria-label="Entity"
          placeholder="Any entity"
          defaultValue={entity}
          onChange={onChange('entity')}
        />
        <select aria-label="Order" value={order ?? ''} onChange={onChange('order')}>
          <option value="">Newest first</option>
          <option value="oldest">Oldest first</option>
        </select>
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
      <Panel>
        <Await loaded={page}>
          {(data) => (
            <>
              {data.items.length > 0 ? (
                <MessageTable messages={data.items} />
              ) : (
                <Empty title="No messages match">They will appear here as they come.</Empty>
              )}
              <Pager view="messages" params={params} page={data} />
            </>
          )}
        </Await>
      </Panel>
    </>
  );
}
