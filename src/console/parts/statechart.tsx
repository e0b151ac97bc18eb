import { useState } from 'preact/hooks';
import { type Box, lineY, rectOf } from '../../../machines/diagram/geometry.js';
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
  const { width, height, states, edges, stubs } = charts[machine];
  const [pointedAt, setPointedAt] = useState<string>();
  const [focused, setFocused] = useState<string>();
  const [showsAll, setShowsAll] = useState(false);
  const isFolding = edges.some(({ weight }) => weight === 'folded');
  const choice = states.find(({ kind }) => kind === 'choice')?.name;
  // A move that has no edge of its own went through the choice.
  const takes =
    (edge: Move) =>
    ({ from, to }: Move): boolean =>
      edges.some((each) => each.from === from && each.to === to)
        ? edge.from === from && edge.to === to
        : (edge.from === from && edge.to === choice) || (edge.from === choice && edge.to === to);
  const lookOf = (edge: Move): string => {
    if (flowing.some(takes(edge))) return `lit tone-${edge.to}`;
    if (stateHistory?.moves.some(takes(edge))) return 'taken';
    if ([pointedAt, focused].some((name) => name === edge.from || name === edge.to)) return 'pointed';
    return stateHistory ? 'faded' : '';
  };
  // Edges share stretches of their way, where the more notable one has to be on top.
  const drawn = edges
    .map((edge) => ({ ...edge, look: lookOf(edge) }))
    .sort((a, b) => layerOf(a) - layerOf(b));
  const arrow = (path: string, classes: string) => (
    <path key={path} class={`edge ${classes}`} d={path} marker-end={`url(#${machine}-arrow)`} />
  );
  const isVisited = (name: string): boolean =>
    !stateHistory ||
    stateHistory.current === name ||
    stateHistory.moves.some(({ from, to }) => from === name || to === name);

  return (
    <>
      <div class="scroll">
        <svg
          class={showsAll ? 'statechart unfolded' : 'statechart'}
          viewBox={`0 0 ${width} ${height}`}
          style={{ maxWidth: `${width * 1.15}px`, minWidth: `${width * 0.62}px` }}
        >
          <title>The {machine} machine</title>
          <marker
            id={`${machine}-arrow`}
            viewBox="0 0 8 8"
            refX="7"
            refY="4"
            markerWidth="10"
            markerHeight="10"
            markerUnits="userSpaceOnUse"
            orient="auto"
          >
            <path d="M0,0L8,4L0,8z" />
          </marker>
          {stubs.map(({ path }) => arrow(path, stateHistory ? 'faded' : ''))}
          {drawn.map(({ path, weight, look }) => arrow(path, `${weight} ${look}`))}
          {stubs.map(({ path, label, text }) => (
            <g key={path} class={stateHistory ? 'label faded' : 'label'}>
              <Caption box={label} lines={[text]} />
            </g>
          ))}
          {edges.map((edge) => (
            <g key={edge.path} class={`label ${edge.weight} ${lookOf(edge)}`}>
              <title>{edge.rules.join('\n')}</title>
              <Caption box={edge.label} lines={edge.labels} />
            </g>
          ))}
          {states.map(({ name, description, kind, weight, ...box }) => {
            const count = counts?.[name];
            const isActive = stateHistory ? stateHistory.current === name : Boolean(count);
            return (
              <a
                key={name}
                href={linkOf?.(name)}
                data-state={name}
                tabindex={isFolding ? 0 : undefined}
                onPointerEnter={() => setPointedAt(name)}
                onPointerLeave={() => setPointedAt(undefined)}
                onFocus={() => setFocused(name)}
                onBlur={() => setFocused(undefined)}
                class={`state ${kind} ${weight} tone-${name} ${isActive ? 'active' : ''} ${isVisited(name) ? '' : 'faded'}`}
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
      {isFolding && (
        <p class="folding muted">
          Point at a state, or tab to it, for the rest of its edges.
          <label>
            <input type="checkbox" checked={showsAll} onChange={() => setShowsAll(!showsAll)} /> Show all
            edges
          </label>
        </p>
      )}
    </>
  );
}

function layerOf({ look, weight }: { look: string; weight: string }): number {
  if (look.startsWith('lit')) return 3;
  return look === 'taken' || look === 'pointed' ? 2 : Number(weight === 'main');
}

function Caption({ box, lines }: { box: Box; lines: string[] }) {
  return (
    <>
      <rect {...rectOf(box)} rx="4" />
      {lines.map((text, index) => (
        <text key={text} x={box.x} y={lineY(box, index, lines.length)}>
          {text}
        </text>
      ))}
    </>
  );
}
