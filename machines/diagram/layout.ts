import { graphlib, layout } from '@dagrejs/dagre';
import { type Box, LABEL } from './geometry.js';
import type { EdgeShape, Graph, StateShape } from './graph.js';
import { pathOf, type Route } from './route.js';

interface PlacedEdge extends EdgeShape {
  /** An SVG path. */
  path: string;
  label: Box;
}

export interface Drawing {
  width: number;
  height: number;
  states: (StateShape & Box)[];
  edges: PlacedEdge[];
}

/** Gives each label room of its own, so that none overlaps another or a state. */
export function layOut({ states, edges }: Graph): Drawing {
  const graph = new graphlib.Graph();
  graph.setGraph({ rankdir: 'LR', nodesep: 18, edgesep: 9, ranksep: 64, marginx: 16, marginy: 16 });
  for (const { name, kind } of states)
    graph.setNode(name, { width: kind === 'choice' ? 92 : 112, height: kind === 'choice' ? 92 : 64 });
  for (const { from, to, labels } of edges) {
    const width = Math.max(...labels.map(({ length }) => length)) * LABEL.charWidth + 8;
    graph.setEdge(from, to, { width, height: labels.length * LABEL.lineHeight + 4, labelpos: 'c' });
  }
  layout(graph);

  const { width = 0, height = 0 } = graph.graph();
  const placed = states.map((state) => ({ ...state, ...boxOf(graph.node(state.name)) }));
  const boxes = new Map(placed.map((state) => [state.name, state]));
  const routes = edges.map(({ from, to }): Route => {
    const edge = graph.edge(from, to);
    return {
      from: boxes.get(from) as Box,
      to: boxes.get(to) as Box,
      via: edge.points.slice(1, -1),
      label: boxOf(edge),
    };
  });
  return {
    width: Math.ceil(width),
    height: Math.ceil(height),
    states: placed,
    edges: routes.map((route, index) => ({
      ...(edges[index] as EdgeShape),
      path: pathOf(route, routes),
      label: route.label,
    })),
  };
}

function boxOf({ x, y, width, height }: Box): Box {
  return { x: Math.round(x), y: Math.round(y), width: Math.round(width), height: Math.round(height) };
}
