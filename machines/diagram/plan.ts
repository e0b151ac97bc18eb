import { type Drawing, labelSize, type Point, STATE_SIZE, type Weight } from './geometry.js';
import type { Graph } from './graph.js';

type Centre = [x: number, y: number];

/** Where a machine's states and edges go. `points` are the corners of a line, as in an SVG `polyline`. */
export interface Plan {
  width: number;
  height: number;
  states: Record<string, { at: Centre; weight: Weight }>;
  /** By the names of their two states. */
  edges: Record<string, [weight: Weight, points: string, label: Centre]>;
  stubs: { text: string; points: string; at: Centre }[];
}

const CORNER_RADIUS = 12;

/** Whether the plan has a place for each of the machine's states and edges, and for nothing else. */
export function fits(plan: Plan, { states, edges }: Graph): boolean {
  const names = [...states.map(({ name }) => name), ...edges.map(({ from, to }) => `${from} ${to}`)];
  const placed = Object.keys({ ...plan.states, ...plan.edges });
  return names.length === placed.length && names.every((name) => placed.includes(name));
}

/** The plan has to fit the machine. */
export function follow(plan: Plan, { states, edges }: Graph): Drawing {
  const centre = ([x, y]: Centre): Point => ({ x, y });
  return {
    width: plan.width,
    height: plan.height,
    states: states.map((state) => {
      const { at, weight } = plan.states[state.name] as Plan['states'][string];
      return { ...state, ...STATE_SIZE, ...centre(at), weight };
    }),
    edges: edges.map((edge) => {
      const [weight, points, at] = plan.edges[`${edge.from} ${edge.to}`] as Plan['edges'][string];
      return { ...edge, weight, path: rounded(points), label: { ...centre(at), ...labelSize(edge.labels) } };
    }),
    stubs: plan.stubs.map(({ text, points, at }) => ({
      text,
      path: rounded(points),
      label: { ...centre(at), ...labelSize([text]) },
    })),
  };
}

/** An SVG path of level and upright lines, with round corners. */
function rounded(points: string): string {
  const corners = points.split(' ').map((point) => point.split(',').map(Number) as Centre);
  const towards = ([x, y]: Centre, [toX, toY]: Centre): Centre => [
    x + Math.sign(toX - x) * CORNER_RADIUS,
    y + Math.sign(toY - y) * CORNER_RADIUS,
  ];
  const steps = corners.map((corner, index) => {
    const [before, after] = [corners[index - 1], corners[index + 1]];
    if (!before) return `M${corner}`;
    return after ? `L${towards(corner, before)}Q${corner} ${towards(corner, after)}` : `L${corner}`;
  });
  return steps.join('');
}
