import type { AnyStateMachine } from 'xstate';
import { type EdgeShape, type Graph, graphOf } from './graph.js';
import { messagePlan, TONES } from './message-plan.js';
import { fits } from './plan.js';

const ANY_STATE = 'anyState';

export function toMermaid(machine: AnyStateMachine): string {
  const graph = graphOf(machine);
  const named = (kind: string): string[] =>
    graph.states.filter((state) => state.kind === kind).map(({ name }) => name);
  const edges = foldCommonEdges(graph);
  const tones = fits(messagePlan, graph) ? TONES : [];
  const lines = [
    'direction LR',
    ...named('choice').map((name) => `state ${name} <<choice>>`),
    ...(edges.some(({ from }) => from === ANY_STATE) ? [`state "any state" as ${ANY_STATE}`] : []),
    ...named('initial').map((name) => `[*] --> ${name}`),
    ...edges.map(({ from, to, labels }) => `${from} --> ${to}: ${labels.join(', ')}`),
    ...named('final').map((name) => `${name} --> [*]`),
    ...tones.flatMap(([name, colour]) => [
      `classDef ${name}Tone fill:${colour}29,stroke:${colour},stroke-width:2px`,
      `class ${name} ${name}Tone`,
    ]),
  ];
  return `stateDiagram-v2\n${lines.map((line) => `  ${line}\n`).join('')}`;
}

/** Gives one edge to a final state that all the others lead to. Mermaid cannot unfold, so no other edge is left out. */
function foldCommonEdges({ states, edges }: Graph): Omit<EdgeShape, 'rules'>[] {
  const live = states.filter(({ kind }) => kind !== 'final');
  const common = states.flatMap(({ name, kind }) => {
    const inbound = edges.filter(({ to }) => to === name);
    if (kind !== 'final' || inbound.length < Math.max(live.length, 2)) return [];
    return { from: ANY_STATE, to: name, labels: [...new Set(inbound.flatMap(({ labels }) => labels))] };
  });
  return [...edges.filter((edge) => !common.some(({ to }) => to === edge.to)), ...common];
}
