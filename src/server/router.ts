import { type MatchFunction, match } from 'path-to-regexp';
import type { Params, Route } from './route.js';
import { decodeSegment } from './url.js';

export class Router {
  readonly #table: { route: Route; matches: MatchFunction<Params> }[];

  constructor(routes: readonly Route[]) {
    this.#table = routes.map((route) => ({
      route,
      matches: match(route.path, { sensitive: true, decode: decodeSegment }),
    }));
  }

  find(method: string, path: string): { route: Route; params: Params } | undefined {
    const wanted = method === 'HEAD' ? 'GET' : method;
    for (const { route, matches } of this.#table) {
      const found = route.method === wanted && matches(path);
      if (found) return { route, params: found.params };
    }
    return undefined;
  }

  methodsAt(path: string): string[] {
    return this.#table.filter(({ matches }) => matches(path)).map(({ route }) => route.method);
  }
}
