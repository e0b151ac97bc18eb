import { useRef } from 'preact/hooks';
import type { Client, MessageSummary, WireMessage } from '../../client/index.js';
import { faultTitle } from '../../model/explain.js';
import { isWaiting } from '../../model/wait.js';
import { useLoad } from '../hooks.js';
import { Answer, type Explained, withWaits } from '../parts/answer.js';
import { Attempts } from '../parts/attempts.js';
import { Await, Badge, Empty, Facts, IdLink, Panel, When } from '../parts/basics.js';
import { Content } from '../parts/content.js';
import { Path } from '../parts/path.js';
import { destinationLink, entityLink, link, type Route } from '../route.js';

/** A reply comes and goes only as a message enters or leaves a state in which it is not being tried. */
function replyStamp({ state, updatedAt, callbacks }: MessageSummary): string {
  return isWaiting(state) || state === 'sending' ? '' : [state, updatedAt, callbacks?.at(-1)?.at].join();
}

/** A body can have megabytes, so a refresh keeps what it `had`, unless there may be a new reply. */
async function load(client: Client, id: string, had?: WireMessage): Promise<WireMessage | undefined> {
  const summary = had?.id === id && (await client.summary(id));
  return summary && replyStamp(summary) === replyStamp(had)
    ? { ...summary, body: had.body, reply: had.reply }
    : client.stored(id);
}

export function MessageView({ params: { id = '' } }: Pick<Route, 'params'>) {
  const last = useRef<WireMessage | undefined>(undefined);
  const loaded = useLoad(async (client) => {
    last.current = await load(client, id, last.current);
    return last.current && withWaits(client, last.current);
  }, id);
  return (
    <Await loaded={loaded}>
      {(data) =>
        data ? (
          <Details key={id} {...data} />
        ) : (
          <Panel>
            <Empty title="No message with this id is kept">
              It is past retention or has been purged, or the id is wrong.
            </Empty>
          </Panel>
        )
      }
    </Await>
  );
}

const idLink = (id: string | undefined) => id && <IdLink id={id} />;

function Details({ message, waits }: Explained<WireMessage>) {
  const { id, state, destination, entity, fault, supersededBy, expiresAt, body, reply } = message;
  const facts = {
    Destination: <a href={destinationLink(destination)}>{destination}</a>,
    Topic: message.topic && <a href={link('topics', { name: message.topic })}>{message.topic}</a>,
    Entity: entity !== undefined && <a href={entityLink(destination, entity)}>{entity}</a>,
    Version: message.version,
    Kind: entity !== undefined && (message.partial ? 'patch' : 'whole state'),
    Accepted: <When at={message.acceptedAt} />,
    Expires: expiresAt && <When at={expiresAt} />,
    'Superseded by': idLink(supersededBy),
    'Waits behind': idLink(waits.find(({ behind }) => behind)?.behind?.id),
    'Replay of': idLink(message.replayOf),
    'Wire key': <code>{message.key}</code>,
    Trace: message.traceId && <code>{message.traceId}</code>,
    'Idempotency key': message.idempotencyKey && <code>{message.idempotencyKey}</code>,
    'Relates to': message.relatesTo && <code>{message.relatesTo}</code>,
  };
  return (
    <>
      <h1>
        <span class="muted">Message</span> <span class="id">{id}</span> <Badge state={state} />
      </h1>
      <Panel>
        <Answer message={message} waits={waits} />
        <Facts of={facts} />
      </Panel>
      {fault && (
        <Panel
          title={faultTitle(fault)}
          aside={<code>{[fault.code, ...(fault.subcodes ?? [])].join(' / ')}</code>}
        >
          <p class="padded reason">{fault.reason}</p>
          {fault.detail !== undefined && <pre>{JSON.stringify(fault.detail, null, 2)}</pre>}
        </Panel>
      )}
      <Attempts message={message} />
      <div class="columns">
        <Content
          title="Body"
          file={`${id}-body`}
          wire={body}
          contentType={body.contentType}
          headers={message.headers}
        />
        {reply && (
          <Content
            title={`Reply, status ${reply.status}`}
            file={`${id}-reply`}
            wire={reply}
            contentType={reply.headers['content-type']}
            headers={reply.headers}
          />
        )}
        {reply?.attachments?.map((attachment, index) => (
          <Content
            key={attachment.id}
            title={`Attachment ${attachment.id}`}
            file={`${id}-attachment-${index + 1}`}
            wire={attachment}
            contentType={attachment.contentType}
          />
        ))}
      </div>
      <Path path={message.path} />
    </>
  );
}
