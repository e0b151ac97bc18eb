import type { Client, Mark, MessageSummary, Wait } from '../../client/index.js';
import { explain, nameOf } from '../../model/explain.js';
import { isWaiting } from '../../model/wait.js';
import { useNow } from '../hooks.js';
import { messageLink } from '../route.js';
import { Commands } from './commands.js';

/** A message, with what the broker says that it waits for. */
export interface Explained<Message = MessageSummary> {
  message: Message;
  waits: Wait[];
}

export async function withWaits<Message extends MessageSummary>(
  client: Client,
  message: Message,
): Promise<Explained<Message>> {
  return { message, waits: isWaiting(message.state) ? await client.whyWaiting(message.id) : [] };
}

export function MarkLink({ mark }: { mark: Mark }) {
  return <a href={messageLink(mark.id)}>{nameOf(mark)}</a>;
}

/** Why a message is in its state, and what can be done about it. */
export function Answer({ message, waits, isNamed }: Explained & { isNamed?: boolean }) {
  const now = useNow();
  return (
    <div class={`answer tone-${message.state}`}>
      <p>
        {isNamed && (
          <>
            <MarkLink mark={message} />
            {message.replayOf && ' (a replay)'}:{' '}
          </>
        )}
        {explain(message, waits, now)}
      </p>
      <Commands message={message} waits={waits} />
    </div>
  );
}
