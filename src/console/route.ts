import { useEffect, useState } from 'preact/hooks';

/**
 * All that a view shows is in the address's fragment, so that any view can be shared as a link. Users keep such links, so
 * the names of views and parameters must stay.
 */
export interface Route {
  view: string;
  params: Record<string, string | undefined>;
}

export function link(view: string, params: Route['params'] = {}): string {
  const given = Object.entries(params).filter((entry): entry is [string, string] => entry[1] !== undefined);
  return `#/${view}${given.length > 0 ? `?${new URLSearchParams(given)}` : ''}`;
}

export const messageLink = (id: string): string => link('message', { id });

export const destinationLink = (name: string): string => link('destination', { name });

export const entityLink = (destination: string, key: string): string => link('entity', { destination, key });

export function go(href: string): void {
  location.hash = href;
}

function currentRoute(): Route {
  const [, view = '', query = ''] = /^#\/([\w-]*)\??(.*)$/.exec(location.hash) ?? [];
  return { view, params: Object.fromEntries(new URLSearchParams(query)) };
}

export function useRoute(): Route {
  const [route, setRoute] = useState(currentRoute);
  useEffect(() => {
    const update = () => setRoute(currentRoute());
    addEventListener('hashchange', update);
    update();
    return () => removeEventListener('hashchange', update);
  }, []);
  return route;
}
