import { graphlib, layout } from '@dagrejs/dagre';
import { type Box, type Drawing, labelSize, STATE_SIZE } from './geometry.js';
import type { EdgeShape, Graph } from './graph.js';
import { messagePlan } from './message-plan.js';
import { fits, follow } from './plan.js';
import { pathOf, type Route } from './route.js';

/** A machine that no plan fits is laid out automatically. */
export function layOut(graph: Graph): Drawing {
  return fits(messagePlan, graph) ? follow(messagePlan, graph) : arrange(graph);
}

/** Gives each label room of its own, so that none overlaps another or a state. */
function arrange({ states, edges }: Graph): Drawing {
  const graph = new graphlib.Graph();
  graph.setGraph({ rankdir: 'LR', nodesep: 18, edgesep: 9, ranksep: 64, marginx: 16, marginy: 16 });
  for (const { name, kind } of states)
    graph.setNode(name, kind === 'choice' ? { width: 92, height: 92 } : { ...STATE_SIZE });
  for (const { from, to, labels } of edges) graph.setEdge(from, to, { ...labelSize(labels), labelpos: 'c' });
  layout(graph);

  const { width = 0, height = 0 } = graph.graph();
  const placed = states.map((state) => ({
    ...state,
    ...boxOf(graph.node(state.name)),
    weight: 'plain' as const,
  }));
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
      weight: 'plain',
    })),
    stubs: [],
  };
}

function boxOf({ x, y, width, height }: Box): Box {
  return { x: Math.round(x), y: Math.round(y), width: Math.round(width), height: Math.round(height) };
}
