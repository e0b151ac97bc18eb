import type { FunctionComponent, RefObject } from 'preact';
import { useEffect, useLayoutEffect, useRef } from 'preact/hooks';
import { number } from '../model/words.js';
import { useLive } from './hooks.js';
import type { Live } from './live.js';
import { Empty } from './parts/basics.js';
import { Confirmation } from './parts/confirmation.js';
import { Banner, ConnectionLight } from './parts/connection.js';
import { go, link, type Route, useRoute } from './route.js';
import { useScrollPosition } from './scroll.js';
import { signOutEverywhere } from './session.js';
import { toggleTheme } from './theme.js';
import { DeadLetters } from './views/dead-letters.js';
import { DestinationView } from './views/destination.js';
import { EntityView } from './views/entity.js';
import { Machines } from './views/machines.js';
import { MessageView } from './views/message.js';
import { Messages } from './views/messages.js';
import { Overview } from './views/overview.js';
import { Replicas } from './views/replicas.js';
import { Search } from './views/search.js';
import { Topics } from './views/topics.js';

const VIEWS = new Map<string, FunctionComponent<Pick<Route, 'params'>>>([
  ['', Overview],
  ['machines', Machines],
  ['messages', Messages],
  ['message', MessageView],
  ['entity', EntityView],
  ['search', Search],
  ['dead-letters', DeadLetters],
  ['destination', DestinationView],
  ['topics', Topics],
  ['replicas', Replicas],
]);

const TABS = [
  { title: 'Overview', views: ['', 'destination'] },
  { title: 'Machines', views: ['machines'] },
  { title: 'Messages', views: ['messages', 'message', 'entity', 'search'] },
  { title: 'Dead letters', views: ['dead-letters'] },
  { title: 'Topics', views: ['topics'] },
  { title: 'Replicas', views: ['replicas'] },
] as const;

export function Shell() {
  const live = useLive('connection');
  const route = useRoute();
  const { view, params } = route;
  const View = VIEWS.get(view);
  const search = useRef<HTMLInputElement>(null);
  const main = useRef<HTMLElement>(null);

  useShortcuts(search, main);
  useEffect(() => {
    const subject =
      params.id ?? params.key ?? params.name ?? TABS.find(({ views }) => views[0] === view)?.title;
    document.title = subject ? `${subject} · Lastword` : 'Lastword';
  }, [route]);
  useScrollPosition(route);

  const onSearch = (event: Event): void => {
    event.preventDefault();
    const query = search.current?.value;
    if (!query?.trim()) return;
    go(link('search', { q: query }));
    main.current?.focus({ preventScroll: true });
  };

  return (
    <>
      <div class="masthead">
        <header class="top">
          <a class="brand" href={link('')}>
            <img src="icon.svg" alt="" width="24" height="24" />
            Lastword
          </a>
          <Tabs view={view} features={live.features} />
          <form class="search" onSubmit={onSearch}>
            <input
              ref={search}
              type="search"
              placeholder="Find an entity or a message id"
              aria-label="Find an entity or a message id"
            />
            <kbd>/</kbd>
          </form>
          {live.permission === 'read' && <span class="muted">Read only</span>}
          <ConnectionLight />
          <button type="button" class="quiet" onClick={toggleTheme}>
            Theme
          </button>
          <button type="button" class="quiet" onClick={signOutEverywhere}>
            Sign out
          </button>
        </header>
        <Banner />
      </div>
      <main ref={main} tabIndex={-1} class={live.outage && 'outdated'}>
        {/* A view waits for the broker's word on the token, since another may yet take its place. */}
        {(live.answeredAt !== undefined || live.outage) &&
          (View ? <View params={params} /> : <Empty title="There is no such page" />)}
      </main>
      <Confirmation />
      <Notice />
    </>
  );
}

/** A digit opens a tab, `/` goes to the search box, and Escape leaves it. */
function useShortcuts(search: RefObject<HTMLInputElement | null>, main: RefObject<HTMLElement | null>): void {
  useLayoutEffect(() => {
    const onKey = (event: KeyboardEvent): void => {
      if (event.key === 'Escape' && event.target === search.current)
        main.current?.focus({ preventScroll: true });
      const isBusy = (event.target as Element).closest('input, select, dialog');
      if (isBusy || event.ctrlKey || event.metaKey || event.altKey) return;
      const tab = TABS[Number(event.key) - 1];
      if (tab) go(link(tab.views[0]));
      if (event.key !== '/') return;
      event.preventDefault();
      search.current?.select();
    };
    addEventListener('keydown', onKey);
    return () => removeEventListener('keydown', onKey);
  }, []);
}

function Tabs({ view, features }: Pick<Route, 'view'> & Pick<Live, 'features'>) {
  const isOffered = (tab: string): boolean =>
    (tab !== 'topics' && tab !== 'replicas') || features[tab] || tab === view;
  return (
    <nav>
      {TABS.map(
        ({ title, views }, index) =>
          isOffered(views[0]) && (
            <a
              key={title}
              href={link(views[0])}
              title={`Press ${index + 1}`}
              aria-current={views.some((each) => each === view) ? 'page' : undefined}
            >
              {title}
              {views[0] === 'dead-letters' && <FaultCount />}
            </a>
          ),
      )}
    </nav>
  );
}

function FaultCount() {
  const count = useLive('summary').summary?.counts.message.faulted;
  return count ? <span class="pill">{number(count)}</span> : null;
}

function Notice() {
  const { notice } = useLive('notice');
  return (
    <output class="notices">
      {notice && <p class={notice.failed ? 'notice failed' : 'notice'}>{notice.text}</p>}
    </output>
  );
}
