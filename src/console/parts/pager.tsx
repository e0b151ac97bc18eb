import type { Page } from '../../client/index.js';
import { link, type Route } from '../route.js';

export const PAGE_SIZE = 50;
/** How many pages Previous can go back. It keeps an address short. */
const MAX_TRAIL = 100;

/**
 * A cursor leads only forward, so the address keeps those of the pages before as its `trail`, where the first page's is
 * empty. Previous then also works after a reload, and in a link that was shared.
 */
export function Pager({ view, params, page }: Route & { page: Pick<Page<unknown>, 'cursor'> }) {
  const { cursor } = params;
  if (cursor === undefined && page.cursor === undefined) return null;
  const trail = cursor === undefined ? [] : new URLSearchParams(params.trail).getAll('at');
  const to = (title: string, path: string[] | false) => {
    if (!path) return <span class="button unavailable">{title}</span>;
    const before = path.slice(-MAX_TRAIL - 1, -1).map((each) => ['at', each]);
    const place = { cursor: path.at(-1) || undefined, trail: `${new URLSearchParams(before)}` || undefined };
    return (
      <a class="button" href={link(view, { ...params, ...place })}>
        {title}
      </a>
    );
  };
  // All three keep their places, so that repeated clicks on one never land on another.
  return (
    <footer class="pager">
      {to('First page', cursor !== undefined && [])}
      {to('Previous page', trail.length > 0 && trail)}
      {to('Next page', page.cursor !== undefined && [...trail, cursor ?? '', page.cursor])}
    </footer>
  );
}
