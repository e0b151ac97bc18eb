import type { Box, Point } from './geometry.js';

/** An edge as dagre leaves it: one point in each column between its states. */
export interface Route {
  from: Box;
  to: Box;
  via: Point[];
  label: Box;
}

/** An SVG path that is level within each column and bends only between them, so it passes behind nothing. */
export function pathOf(route: Route, all: Route[]): string {
  const boxes = all.flatMap(({ from, to, label }) => [from, to, label]);
  const direction = Math.sign(route.to.x - route.from.x);
  const across = route.via.flatMap(({ x, y }) => {
    const half = Math.max(0, ...boxes.filter((box) => Math.abs(box.x - x) < 2).map(({ width }) => width / 2));
    return [
      { x: x - direction * half, y },
      { x: x + direction * half, y },
    ];
  });
  const end = portOf(route, route.to, all);
  // A short straight end keeps the arrowhead level.
  const points = [portOf(route, route.from, all), ...across, { x: end.x - direction * 8, y: end.y }, end];

  const at = (x: number, y: number): string => `${Math.round(x)},${Math.round(y)}`;
  const steps = points.map(({ x, y }, index) => {
    const previous = points[index - 1];
    if (!previous) return `M${at(x, y)}`;
    const middle = (previous.x + x) / 2;
    return previous.y === y ? `L${at(x, y)}` : `C${at(middle, previous.y)} ${at(middle, y)} ${at(x, y)}`;
  });
  return steps.join('');
}

/** Where an edge meets a state. The edges on one side are spread along it, sorted so that they do not cross. */
function portOf(route: Route, state: Box, all: Route[]): Point {
  const nearest = ({ from, via }: Route): Point => (from === state ? via[0] : via.at(-1)) as Point;
  const sideOf = (each: Route): number => Math.sign(nearest(each).x - state.x);
  const side = sideOf(route);
  const neighbours = all
    .filter((each) => (each.from === state || each.to === state) && sideOf(each) === side)
    .sort((a, b) => nearest(a).y - nearest(b).y);
  const share = (neighbours.indexOf(route) + 1) / (neighbours.length + 1);
  return { x: state.x + (side * state.width) / 2, y: state.y + (share - 0.5) * state.height };
}
