import { useState } from 'preact/hooks';
import type { MessageState } from '../../client/index.js';
import { Panel } from './basics.js';
import { Statechart } from './statechart.js';

/** The states that a message has been in. It follows the message as it moves, until a step is chosen. */
export function Path({ path }: { path: MessageState[] }) {
  const [chosen, choose] = useState<number>();
  const step = Math.min(chosen ?? path.length, path.length - 1);
  const moves = path.slice(1, step + 1).map((to, index) => ({ from: path[index] as string, to }));
  return (
    <Panel
      title="Path"
      aside={
        <span class="muted">
          Step {step + 1} of {path.length}
        </span>
      }
    >
      <div class="steps">
        {path.map((state, index) => (
          <button
            key={`${index} ${state}`}
            type="button"
            class={`chip tone-${state}`}
            aria-current={index === step}
            onClick={() => choose(index === path.length - 1 ? undefined : index)}
          >
            {state}
          </button>
        ))}
      </div>
      <Statechart
        machine="message"
        flowing={moves.slice(-1)}
        stateHistory={{ moves, current: path[step] as string }}
      />
    </Panel>
  );
}
