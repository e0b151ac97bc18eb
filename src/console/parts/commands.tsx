import type { DestinationStats, MessageSummary, Wait } from '../../client/index.js';
import { isWaiting } from '../../model/wait.js';
import { useLive, useLoad } from '../hooks.js';
import { isHeldBack, isOutdated, maySend, offersFor } from '../offers.js';
import { aboutMessages } from '../questions.js';
import { link } from '../route.js';
import { runOnEach, type Verb, WORDS } from '../verbs.js';
import { CommandButton } from './command-button.js';
import { ConfirmButton } from './confirmation.js';

/** The buttons for the commands that a message allows. */
export function Commands({ message, waits }: { message: MessageSummary; waits: Wait[] }) {
  const { id, state, destination } = message;
  const { result, error } = useLoad(
    (client) => Promise.all([client.destination(destination).stats(), isOutdated(client, message)]),
    `${id} ${isWaiting(state) || state}`,
  );
  if (!result && !error) return null;
  const [stats, outdated] = result?.data ?? [];
  return <CommandsOn message={message} verbs={offersFor(message, stats, { outdated, waits })} />;
}

export function CommandsOn({ message, verbs }: { message: MessageSummary; verbs: Verb[] }) {
  const live = useLive();
  return (
    <span class="commands">
      {verbs.map((verb) =>
        verb === 'retryNow' ? (
          <CommandButton key={verb} onClick={() => live.act((client) => runOnEach(client, verb, [message]))}>
            Retry now
          </CommandButton>
        ) : (
          <ConfirmButton
            key={verb}
            label={WORDS[verb].title}
            ask={(client) => aboutMessages(client, verb, [message])}
          />
        ),
      )}
    </span>
  );
}

/** Retry now and replay, for a destination, a group or a member. Each shows only if it has something to do. */
export function DestinationCommands({ name, stats }: { name: string; stats: DestinationStats }) {
  const live = useLive('connection');
  const retry = () =>
    live.act(async (client) => {
      await client.destination(name).retryNow();
      return `${name} retries now.`;
    });
  return (
    <span class="commands">
      {maySend(stats) && (stats.retrying > 0 || isHeldBack(stats)) && (
        <CommandButton onClick={retry} aria-label={`retry ${name} now`}>
          Retry now
        </CommandButton>
      )}
      {/* It opens the list, where the user sees what would go again and can narrow it. */}
      {live.permission === 'write' && stats.configured && stats.delivered > 0 && (
        <a class="button" href={link('messages', { destination: name, state: 'delivered' })}>
          Replay…
        </a>
      )}
    </span>
  );
}
