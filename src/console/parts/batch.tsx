import { useEffect, useState } from 'preact/hooks';
import type { MessageSummary } from '../../client/index.js';
import { plural } from '../../model/words.js';
import { type Loaded, useLive } from '../hooks.js';
import { Await, IdLink } from './basics.js';

/** The other messages of an attempt's batch. They never change, so they are asked for once, when it is opened. */
export function Batch({ id, attempt, size }: { id: string; attempt: number; size: number }) {
  const [isOpen, setOpen] = useState(false);
  if (size === 1) return <div>Alone in its batch</div>;
  return (
    <details class="batch" onToggle={({ currentTarget }) => setOpen(currentTarget.open)}>
      <summary>In a batch of {size}</summary>
      {isOpen && <Others id={id} attempt={attempt} size={size} />}
    </details>
  );
}

function Others({ id, attempt, size }: Parameters<typeof Batch>[0]) {
  const { client } = useLive();
  const [loaded, setLoaded] = useState<Loaded<MessageSummary[]>>({});
  useEffect(() => {
    client.batchOf(id, { attempt }).then(
      (data) => setLoaded({ result: { data } }),
      (error) => setLoaded({ error }),
    );
  }, [client, id, attempt]);
  return (
    <Await loaded={loaded}>
      {(all) => (
        <ul>
          {all
            .filter((each) => each.id !== id)
            .map((other) => (
              <li key={other.id}>
                <IdLink id={other.id} />{' '}
                {[other.entity && `entity ${other.entity}`, other.version && `version ${other.version}`]
                  .filter(Boolean)
                  .join(', ')}
              </li>
            ))}
          {all.length < size && (
            <li>{plural(size - all.length, 'other')} not found: erased, or far apart in arrival.</li>
          )}
        </ul>
      )}
    </Await>
  );
}
