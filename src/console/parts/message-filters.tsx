import { useLayoutEffect, useState } from 'preact/hooks';
import { parseSpan } from '../../model/words.js';
import { charts } from '../charts.js';
import { go, link, type Route } from '../route.js';

type Params = Route['params'];

const SPANS = ['15m', '1h', '6h', '1d', '7d'];

export function MessageFilters({ params, names }: { params: Params; names: string[] }) {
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
