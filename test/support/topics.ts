import { handler } from '../../src/index.js';

/** Destinations that keep the bodies which they get, in `got` under their names. */
export function inboxes(...names) {
  const got = Object.fromEntries(names.map((name) => [name, []]));
  const keeping = (name) => handler(({ body }) => void got[name].push(body));
  return { got, destinations: Object.fromEntries(names.map((name) => [name, keeping(name)])) };
}

/** So many destinations that run this, and a topic `all` that has them as its subscribers. */
export function audience(count, run = () => {}) {
  const names = Array.from({ length: count }, (_, index) => `d${index}`);
  const destinations = Object.fromEntries(names.map((name) => [name, handler(run)]));
  return { names, destinations, topics: { all: { to: () => names } } };
}
