import { lineY, rectOf } from '../../../machines/diagram/geometry.js';
import type { MachineName } from '../../../machines/index.js';
import { number } from '../../model/words.js';
import { charts } from '../charts.js';

interface Move {
  from: string;
  to: string;
}

interface Props {
  machine: MachineName;
  /** What to write under a state's name. */
  counts?: Record<string, number | undefined>;
  /** The moves whose edges are lit. */
  flowing: Move[];
  /** The path of one message. All other states and edges are faded. */
  stateHistory?: { moves: Move[]; current: string };
  linkOf?: (state: string) => string | undefined;
}

/** A machine, laid out from its XState definition. */
export function Statechart({ machine, counts, flowing, stateHistory, linkOf }: Props) {
  const { width, height, states, edges } = charts[machine];
  const choice = states.find(({ kind }) => kind === 'choice')?.name;
  // A move that has no edge of its own went through the choice.
  const takes =
    (edge: Move) =>
    ({ from, to }: Move): boolean =>
      edges.some((each) => each.from === from && each.to === to)
        ? edge.from === from && edge.to === to
        : (edge.from === from && edge.to === choice) || (edge.from === choice && edge.to === to);
  const classOf = (edge: Move): string => {
    if (flowing.some(takes(edge))) return `lit tone-${edge.to}`;
    if (!stateHistory) return '';
    return stateHistory.moves.some(takes(edge)) ? 'taken' : 'faded';
  };
  const isVisited = (name: string): boolean =>
    !stateHistory ||
    stateHistory.current === name ||
    stateHistory.moves.some(({ from, to }) => from === name || to === name);

  return (
    <div class="scroll">
      <svg
        class="statechart"
        viewBox={`0 0 ${width} ${height}`}
        style={{ maxWidth: `${width * 1.15}px`, minWidth: `${width * 0.62}px` }}
      >
        <title>The {machine} machine</title>
        <marker
          id={`${machine}-arrow`}
          viewBox="0 0 8 8"
          refX="7"
          refY="4"
          markerWidth="8"
          markerHeight="8"
          markerUnits="userSpaceOnUse"
          orient="auto"
        >
          <path d="M0,0L8,4L0,8z" />
        </marker>
        {edges.map((edge) => (
          <path
            key={edge.path}
            class={`edge ${classOf(edge)}`}
            d={edge.path}
            marker-end={`url(#${machine}-arrow)`}
          />
        ))}
        {edges.map((edge) => (
          <g key={edge.path} class={`label ${classOf(edge)}`}>
            <title>{edge.rules.join('\n')}</title>
            <rect {...rectOf(edge.label)} rx="4" />
            {edge.labels.map((text, index) => (
              <text key={text} x={edge.label.x} y={lineY(edge.label, index, edge.labels.length)}>
                {text}
              </text>
            ))}
          </g>
        ))}
        {states.map(({ name, description, kind, ...box }) => {
          const count = counts?.[name];
          const isActive = stateHistory ? stateHistory.current === name : Boolean(count);
          return (
            <a
              key={name}
              href={linkOf?.(name)}
              data-state={name}
              class={`state ${kind} tone-${name} ${isActive ? 'active' : ''} ${isVisited(name) ? '' : 'faded'}`}
            >
              <title>{description}</title>
              <rect {...rectOf(box)} rx={kind === 'choice' ? 24 : 10} />
              <text class="name" x={box.x} y={box.y + (count === undefined ? 5 : -7)}>
                {name}
              </text>
              {count !== undefined && (
                <text class="count" x={box.x} y={box.y + 17}>
                  {number(count)}
                </text>
              )}
            </a>
          );
        })}
      </svg>
    </div>
  );
}
