import type { MessageSummary, Page } from '../../client/index.js';
import { noteOn } from '../../model/notes.js';
import { useNow } from '../hooks.js';
import { entityLink, link, messageLink, type Route } from '../route.js';
import { Badge, Table, When } from './basics.js';
import { Commands } from './commands.js';

export const PAGE_SIZE = 50;

const HEAD = ['Message', 'Destination', 'Entity', 'Version', 'State', '#Attempts', 'Accepted', 'Note'];

export function MessageTable({ messages, commands }: { messages: MessageSummary[]; commands?: boolean }) {
  return (
    <Table head={commands ? [...HEAD, ''] : HEAD}>
      {messages.map((message) => {
        const { id, destination, entity, version, state, attempts, acceptedAt } = message;
        return (
          <tr key={id}>
            <td>
              <a class="id" href={messageLink(id)}>
                {id}
              </a>
            </td>
            <td class="clip">{destination}</td>
            <td class="clip" title={entity}>
              {entity !== undefined && <a href={entityLink(destination, entity)}>{entity}</a>}
            </td>
            <td class="clip" data-label="version">
              {version}
            </td>
            <td>
              <Badge state={state} />
            </td>
            <td class="number" data-label="attempts">
              {attempts.length}
            </td>
            <td>
              <When at={acceptedAt} />
            </td>
            <td class="clip note muted">
              <Note message={message} />
            </td>
            {commands && (
              <td class="end">
                <Commands message={message} />
              </td>
            )}
          </tr>
        );
      })}
    </Table>
  );
}

export function Note({ message }: { message: MessageSummary }) {
  const note = noteOn(message, useNow());
  return message.supersededBy ? (
    <a href={messageLink(message.supersededBy)}>{note}</a>
  ) : (
    <span title={note}>{note}</span>
  );
}

export function Pager({ view, params, page }: Route & { page: Page<unknown> }) {
  if (params.cursor === undefined && page.cursor === undefined) return null;
  return (
    <footer class="pager">
      {params.cursor !== undefined && (
        <a class="button" href={link(view, { ...params, cursor: undefined })}>
          First page
        </a>
      )}
      {page.cursor !== undefined && (
        <a class="button" href={link(view, { ...params, cursor: page.cursor })}>
          Next page
        </a>
      )}
    </footer>
  );
}
