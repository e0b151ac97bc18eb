import type { ComponentChildren } from 'preact';
import { reasonOf } from '../../model/errors.js';
import { fromNow } from '../../model/words.js';
import { type Loaded, useNow } from '../hooks.js';
import { messageLink } from '../route.js';

interface Parent {
  children?: ComponentChildren;
}

/** A state or an outcome, in its colour. */
export function Badge({ state, children }: { state: string } & Parent) {
  return <span class={`badge tone-${state}`}>{children ?? state}</span>;
}

export function IdLink({ id }: { id: string }) {
  return (
    <a class="id" href={messageLink(id)}>
      {id}
    </a>
  );
}

export function When({ at }: { at: number }) {
  const now = useNow();
  const date = new Date(at);
  return (
    <time dateTime={date.toISOString()} title={date.toLocaleString()}>
      {fromNow(at - now)}
    </time>
  );
}

export function Panel({
  title,
  aside,
  children,
}: { title?: ComponentChildren; aside?: ComponentChildren } & Parent) {
  return (
    <section class="panel">
      {title && (
        <header>
          <h2>{title}</h2>
          {aside}
        </header>
      )}
      {children}
    </section>
  );
}

export function Empty({ title, children }: { title: string } & Parent) {
  return (
    <div class="empty">
      <strong>{title}</strong>
      {children && <p>{children}</p>}
    </div>
  );
}

/** Shows its children once the data has loaded, and until then a loading notice or the error. */
export function Await<Data>({
  loaded,
  children,
}: {
  loaded: Loaded<Data>;
  children: (data: Data) => ComponentChildren;
}) {
  if (loaded.result) return <>{children(loaded.result.data)}</>;
  if (loaded.error) return <Empty title="This could not be loaded">{reasonOf(loaded.error)}</Empty>;
  return <div class="empty loading">Loading…</div>;
}

/** A heading that starts with `#` marks a column of numbers. */
export function Table({ head, children }: { head: string[] } & Parent) {
  return (
    <div class="scroll">
      <table>
        <thead>
          <tr>
            {head.map((title) => (
              <th key={title} class={title.startsWith('#') ? 'number' : undefined}>
                {title.replace('#', '')}
              </th>
            ))}
          </tr>
        </thead>
        <tbody>{children}</tbody>
      </table>
    </div>
  );
}

export function Facts({ of }: { of: Record<string, ComponentChildren> }) {
  return (
    <dl class="facts">
      {Object.entries(of)
        .filter(([, value]) => value)
        .map(([name, value]) => (
          <div key={name}>
            <dt>{name}</dt>
            <dd>{value}</dd>
          </div>
        ))}
    </dl>
  );
}
