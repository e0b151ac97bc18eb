import { useLayoutEffect, useRef } from 'preact/hooks';
import type { Route } from './route.js';

/** A view's panels load one by one, so a position that has been reached is held for this long. */
const HOLD_MS = 1000;
const USER_INPUT = ['wheel', 'touchstart', 'pointerdown', 'keydown'];

/** How far each entry of the history was scrolled when it was left. */
const positions = new Map<number, number>();
let entry = currentEntry();

// The browser would restore a position before the view has its data, while the page is too short for it.
history.scrollRestoration = 'manual';
addEventListener('hashchange', () => {
  positions.set(entry, scrollY);
  entry = currentEntry();
});

function currentEntry(): number {
  if (!history.state?.entry) history.replaceState({ ...history.state, entry: Math.random() }, '');
  return history.state.entry;
}

/** Back and Forward return to where the page was. Another subject or page starts at the top, and a filter stays put. */
export function useScrollPosition(route: Route): void {
  const { id, key, name, cursor } = route.params;
  const subject = JSON.stringify([route.view, id, key, name, cursor]);
  const lastSubject = useRef(subject);
  useLayoutEffect(() => {
    const isNew = subject !== lastSubject.current;
    lastSubject.current = subject;
    const top = positions.get(entry);
    if (top !== undefined) return restore(top);
    if (isNew) scrollTo(0, 0);
    return undefined;
  }, [route]);
}

/** Scrolls to `top` as the page grows, unless the user takes over. Returns the function that ends this. */
function restore(top: number): () => void {
  const observer = new ResizeObserver(() => {
    scrollTo(0, top);
    if (Math.abs(scrollY - top) < 1) setTimeout(stop, HOLD_MS);
  });
  const stop = (): void => {
    observer.disconnect();
    for (const type of USER_INPUT) removeEventListener(type, stop);
  };
  for (const type of USER_INPUT) addEventListener(type, stop, { passive: true });
  observer.observe(document.body);
  return stop;
}
