import type { BatchInFlight } from '../../client/index.js';
import { number, plural, span } from '../../model/words.js';
import { useLoad } from '../hooks.js';
import { messageLink } from '../route.js';
import { Await, Empty, Facts, Panel, Table, When } from './basics.js';
import { DestinationCell } from './health.js';

/** Shows nothing for a destination that does not batch. */
export function Batches({ name }: { name: string }) {
  const loaded = useLoad((client) => client.destination(name).batches(), name);
  return (
    <Await loaded={loaded}>
      {({ limits, inFlight }) =>
        (limits || inFlight.length > 0) && (
          <Panel title="Batches">
            {limits && (
              <Facts
                of={{
                  'Most messages': number(limits.max),
                  'Most bytes': number(limits.maxBytes),
                  'Wait to fill': limits.waitMs > 0 ? span(limits.waitMs) : 'none',
                }}
              />
            )}
            {inFlight.length === 0 ? (
              <Empty title="No batch is in flight" />
            ) : (
              <Table head={['In flight', 'Destination', 'Started', '#Messages', '#Bytes', 'Holds']}>
                {inFlight.map((batch, index) => (
                  <BatchRow key={index} batch={batch} />
                ))}
              </Table>
            )}
          </Panel>
        )
      }
    </Await>
  );
}

function BatchRow({
  batch: { id, destination, startedAt, size, bytes, messages },
}: {
  batch: BatchInFlight;
}) {
  return (
    <tr>
      <td class="id">{id}</td>
      <DestinationCell name={destination} />
      <td data-label="started">
        <When at={startedAt} />
      </td>
      <td class="number" data-label="messages">
        {number(size)}
      </td>
      <td class="number" data-label="bytes">
        {number(bytes)}
      </td>
      <td class="excerpt">
        <span class="inline-list">
          {messages.map((message) => (
            <a key={message.id} class="clip" href={messageLink(message.id)}>
              {message.entity ?? message.id}
            </a>
          ))}
          {size > messages.length && <span class="muted">and {plural(size - messages.length, 'other')}</span>}
        </span>
      </td>
    </tr>
  );
}
