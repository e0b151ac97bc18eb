import type { MachineName } from '../../../machines/index.js';
import { number } from '../../model/words.js';
import { charts } from '../charts.js';
import { useLive } from '../hooks.js';
import { Panel } from '../parts/basics.js';
import { Statechart } from '../parts/statechart.js';
import { link } from '../route.js';

/**
 * The broker cannot list entities by state, so a sequencer state links to the states that its head message can be
 * in.
 */
const SEQUENCER_MESSAGES: Record<string, string | undefined> = {
  ready: 'pending,retrying',
  superseding: 'pending',
  settling: 'pending,retrying',
  sending: 'sending',
  awaiting: 'awaiting',
  backingOff: 'retrying',
  overrunning: 'retrying',
  blocked: 'faulted',
};

const LINKS: Record<MachineName, (state: string) => string | undefined> = {
  message: (state) => link('messages', { state }),
  sequencer: (state) =>
    SEQUENCER_MESSAGES[state] && link('messages', { state: SEQUENCER_MESSAGES[state], sequencer: state }),
  destination: () => link(''),
};

const graphs = (Object.keys(charts) as MachineName[]).map((name) => ({ name, ...charts[name] }));

export function Machines() {
  const { summary } = useLive('summary');
  return (
    <>
      <h1>Machines</h1>
      <p class="lead">
        These are the XState definitions that drive the broker. Edges light up as transitions flow. Click a
        message state for its messages.
      </p>
      {graphs.map(({ name, description, states, internal }) => {
        const counted = states.filter((state) => state.kind !== 'choice' && state.name !== 'idle');
        const counts =
          summary &&
          Object.fromEntries(counted.map((state) => [state.name, summary.counts[name][state.name] ?? 0]));
        return (
          <Panel
            key={name}
            title={name.charAt(0).toUpperCase() + name.slice(1)}
            aside={<span class="muted">{description}</span>}
          >
            <div class="tallies">
              {Object.entries(counts ?? {}).map(([state, count]) => (
                <a key={state} class={`chip tone-${state}`} href={LINKS[name](state)}>
                  {state} {number(count)}
                </a>
              ))}
            </div>
            <Statechart
              machine={name}
              counts={counts}
              flowing={summary?.edges[name] ?? []}
              linkOf={LINKS[name]}
            />
            <details>
              <summary>What the states mean</summary>
              <dl class="glossary">
                {states.map((state) => (
                  <div key={state.name}>
                    <dt>{state.name}</dt>
                    <dd>{state.description}</dd>
                  </div>
                ))}
              </dl>
              {internal.length > 0 && <pre>{internal.join('\n')}</pre>}
            </details>
          </Panel>
        );
      })}
    </>
  );
}
