import type { MessageSummary } from '../../client/index.js';
import { noteOn } from '../../model/notes.js';
import { useNow } from '../hooks.js';
import { destinationLink, entityLink, messageLink } from '../route.js';
import { Badge, IdLink, When } from './basics.js';

/** Their classes give the columns their widths, so that no content can move one. `isBrief` leaves out the state. */
export function MessageHeadings({ isBrief }: { isBrief?: boolean }) {
  return (
    <>
      <th class="for-id">Message</th>
      <th class="for-name">Destination</th>
      <th class="for-name">Entity</th>
      <th class="for-version">Version</th>
      {!isBrief && <th class="for-state">State</th>}
      <th class="for-count number">Attempts</th>
      <th class="for-time">Accepted</th>
      <th>Note</th>
    </>
  );
}

export function MessageCells({ message, isBrief }: { message: MessageSummary; isBrief?: boolean }) {
  const { id, destination, entity, version, state, attempts, acceptedAt } = message;
  return (
    <>
      <td>
        <IdLink id={id} />
      </td>
      <td title={destination}>
        <a href={destinationLink(destination)}>{destination}</a>
      </td>
      <td title={entity}>{entity !== undefined && <a href={entityLink(destination, entity)}>{entity}</a>}</td>
      <td title={version} data-label="version">
        {version}
      </td>
      {!isBrief && (
        <td>
          <Badge state={state} />
        </td>
      )}
      <td class="number" data-label="attempts">
        {attempts.length}
      </td>
      <td>
        <When at={acceptedAt} />
      </td>
      <td class="note muted">
        <Note message={message} />
      </td>
    </>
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
