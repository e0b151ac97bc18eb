import type { Client, WireMessage } from '../../client/index.js';
import { type Circumstances, explain, faultTitle } from '../explain.js';
import { useLoad, useNow } from '../hooks.js';
import { Attempts } from '../parts/attempts.js';
import { Await, Badge, Empty, Facts, Panel, When } from '../parts/basics.js';
import { Commands } from '../parts/commands.js';
import { Content } from '../parts/content.js';
import { Path } from '../parts/path.js';
import { entityLink, link, messageLink, type Route } from '../route.js';

async function load(client: Client, id: string) {
  const [message, stats] = await Promise.all([client.stored(id), client.stats()]);
  if (!message) return undefined;
  const entity =
    message.entity === undefined
      ? undefined
      : await client.entity(message.destination, message.entity).catch(() => undefined);
  return { message, entity, destination: stats[message.destination] };
}

export function MessageView({ params: { id = '' } }: Pick<Route, 'params'>) {
  const loaded = useLoad((client) => load(client, id), id);
  return (
    <Await loaded={loaded}>
      {(data) =>
        data ? (
          <Details key={id} {...data} />
        ) : (
          <Panel>
            <Empty title="There is no such message">The id is wrong, or the message is past retention.</Empty>
          </Panel>
        )
      }
    </Await>
  );
}

function Details({ message, ...circumstances }: { message: WireMessage } & Omit<Circumstances, 'now'>) {
  const { id, state, destination, entity, fault, supersededBy, expiresAt, body, reply } = message;
  const now = useNow();
  const facts = {
    Destination: <a href={link('messages', { destination })}>{destination}</a>,
    Entity: entity !== undefined && <a href={entityLink(destination, entity)}>{entity}</a>,
    Version: message.version,
    Kind: entity !== undefined && (message.partial ? 'patch' : 'whole state'),
    Accepted: <When at={message.acceptedAt} />,
    Expires: expiresAt && <When at={expiresAt} />,
    'Superseded by': supersededBy && (
      <a class="id" href={messageLink(supersededBy)}>
        {supersededBy}
      </a>
    ),
    'Wire key': <code>{message.key}</code>,
    'Idempotency key': message.idempotencyKey && <code>{message.idempotencyKey}</code>,
    'Relates to': message.relatesTo && <code>{message.relatesTo}</code>,
  };
  return (
    <>
      <h1>
        <span class="muted">Message</span> <span class="id">{id}</span> <Badge state={state} />
      </h1>
      <Panel>
        <div class={`answer tone-${state}`}>
          <p>{explain(message, { ...circumstances, now })}</p>
          <Commands message={message} />
        </div>
        <Facts of={facts} />
      </Panel>
      {fault && (
        <Panel
          title={faultTitle(fault.kind)}
          aside={<code>{[fault.code, ...(fault.subcodes ?? [])].join(' / ')}</code>}
        >
          <p class="padded reason">{fault.reason}</p>
          {fault.detail !== undefined && <pre>{JSON.stringify(fault.detail, null, 2)}</pre>}
        </Panel>
      )}
      <Attempts message={message} />
      <div class="columns">
        <Content title="Body" wire={body} contentType={body.contentType} />
        {reply && (
          <Content
            title={`Reply, status ${reply.status}`}
            wire={reply}
            contentType={reply.headers['content-type']}
          />
        )}
      </div>
      <Path path={message.path} />
    </>
  );
}
