import type { ComponentChildren } from 'preact';
import { useState } from 'preact/hooks';
import type { DestinationStats, MessageSummary, Page } from '../../client/index.js';
import { number } from '../../model/words.js';
import { useHeld, useRows } from '../hold.js';
import { useLive } from '../hooks.js';
import { offersFor, statsFor } from '../offers.js';
import type { Route } from '../route.js';
import { CommandsOn } from './commands.js';
import { MessageCells, MessageHeadings } from './message-table.js';
import { Pager } from './pager.js';
import { Selection } from './selection.js';

interface Props extends Route {
  page: Page<MessageSummary>;
  stats: Record<string, DestinationStats>;
  isPointedAt: boolean;
  /** Their rows have buttons of their own, and more room for the reason. */
  isDeadLetters?: boolean;
  /** The commands for all that match. */
  commands?: ComponentChildren;
  empty: ComponentChildren;
}

const idOf = ({ id }: MessageSummary): string => id;

/** One page of a live list, whose rows can be selected. They stay in place while any is pointed at or selected. */
export function MessageList({
  view,
  params,
  page,
  stats,
  isPointedAt,
  isDeadLetters,
  commands,
  empty,
}: Props) {
  const mayWrite = useLive('connection').permission === 'write';
  const [selected, select] = useState<string[]>([]);
  const { rows, unseen, isHeld } = useRows(page.items, idOf, isPointedAt || selected.length > 0);
  const cursor = useHeld(page.cursor, isHeld);

  // A stale row at the end of a full page may only have been pushed on to the next one.
  const lastFresh = page.cursor === undefined ? rows.length : rows.findLastIndex(({ isStale }) => !isStale);
  const present = rows.filter(({ isStale }, index) => !isStale || index > lastFresh).map(({ item }) => item);
  const offers = (message: MessageSummary) => offersFor(message, statsFor(stats, message.destination));
  const selectable = present.filter((message) => mayWrite && offers(message).length > 0);
  const chosen = selectable.filter(({ id }) => selected.includes(id));
  const toggle = (id: string) =>
    select(selected.includes(id) ? selected.filter((each) => each !== id) : [...selected, id]);

  return (
    <>
      {rows.length === 0 ? (
        empty
      ) : (
        <>
          <div class="toolbar">
            <h2>{params.order === 'oldest' ? 'Oldest' : 'Newest'} first</h2>
            <HeldNote rows={rows} unseen={unseen} isSelecting={selected.length > 0} />
            {selected.length === 0 && commands}
          </div>
          {selected.length > 0 && (
            <Selection
              messages={params.order === 'oldest' ? chosen : chosen.toReversed()}
              selectable={selectable}
              stats={stats}
              clear={() => select([])}
            />
          )}
          <table class="fitted">
            <thead>
              <tr>
                {mayWrite && (
                  <th class="for-choice">
                    <input
                      type="checkbox"
                      aria-label="Select all on this page"
                      disabled={selectable.length === 0}
                      checked={chosen.length > 0 && chosen.length === selectable.length}
                      indeterminate={chosen.length > 0 && chosen.length < selectable.length}
                      onChange={() => select(chosen.length < selectable.length ? selectable.map(idOf) : [])}
                    />
                  </th>
                )}
                <MessageHeadings isBrief={isDeadLetters} />
                {mayWrite && isDeadLetters && <th class="for-commands" />}
              </tr>
            </thead>
            <tbody>
              {rows.map(({ item, isStale }) => (
                <tr key={item.id} class={present.includes(item) ? (isStale ? 'stale' : '') : 'stale gone'}>
                  {mayWrite && (
                    <td class="for-choice">
                      <input
                        type="checkbox"
                        aria-label={`Select ${item.id}`}
                        disabled={!selectable.includes(item)}
                        checked={chosen.includes(item)}
                        onChange={() => toggle(item.id)}
                      />
                    </td>
                  )}
                  <MessageCells message={item} isBrief={isDeadLetters} />
                  {mayWrite && isDeadLetters && (
                    <td class="end">
                      <CommandsOn message={item} verbs={offers(item)} />
                    </td>
                  )}
                </tr>
              ))}
            </tbody>
          </table>
        </>
      )}
      <Pager view={view} params={params} page={{ cursor }} />
    </>
  );
}

/** Says so when rows that are held in place are no longer the latest. */
export function HeldNote(props: { rows: { isStale: boolean }[]; unseen: number; isSelecting?: boolean }) {
  const { rows, unseen, isSelecting } = props;
  const stale = rows.filter(({ isStale }) => isStale).length;
  const news = [unseen > 0 && `${number(unseen)} new`, stale > 0 && `${number(stale)} out of date`].filter(
    Boolean,
  );
  const until = isSelecting ? 'rows are selected' : 'you point at it';
  return (
    <span class="held-note">{news.length > 0 && `${news.join(', ')}. The list is held while ${until}.`}</span>
  );
}
