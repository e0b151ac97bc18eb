import { useLayoutEffect, useRef } from 'preact/hooks';
import type { Client, DestinationStats, MessageSummary } from '../../client/index.js';
import { isWaiting } from '../../model/wait.js';
import { useLive, useLoad } from '../hooks.js';
import { isHeldBack, maySend, offersFor, type Verb } from '../offers.js';
import { aboutMessages, type Question, runOnEach, WORDS } from '../questions.js';
import { link } from '../route.js';
import { Facts } from './basics.js';
import { CommandButton } from './command-button.js';

export { CommandButton };

/** A button that finds out what its command would do, and asks for confirmation. */
export function ConfirmButton({ label, ask }: { label: string; ask: (client: Client) => Promise<Question> }) {
  const live = useLive();
  const onClick = () =>
    ask(live.client).then(
      (question) => live.question ?? live.ask(question),
      (error) => live.act(() => Promise.reject(error)),
    );
  return <CommandButton onClick={onClick}>{label}</CommandButton>;
}

/** The dialog is rendered outside the views, so that a refresh cannot change the command that is being confirmed. */
export function Confirmation() {
  const live = useLive('question');
  const { question } = live;
  const dialog = useRef<HTMLDialogElement>(null);
  useLayoutEffect(() => dialog.current?.showModal(), [question]);
  if (!question) return null;

  const { verb, command, subject, consequences, run } = question;
  const close = (): void => {
    dialog.current?.close();
    live.ask(undefined);
  };
  const confirm = (): void => {
    close();
    void live.act(run);
  };
  return (
    <dialog ref={dialog} class="question" aria-labelledby="question" onCancel={close}>
      <h2 id="question">{command}?</h2>
      <Facts of={subject} />
      {consequences.map((text) => (
        <p key={text}>{text}</p>
      ))}
      <footer>
        <button type="button" autofocus onClick={close}>
          Go back
        </button>
        <CommandButton class={verb === 'cancel' ? 'danger' : 'primary'} onClick={confirm}>
          {command}
        </CommandButton>
      </footer>
    </dialog>
  );
}

/** The buttons for the commands that a message allows. */
export function Commands({ message }: { message: MessageSummary }) {
  const { id, state, destination, entity } = message;
  const { result, error } = useLoad(
    (client) =>
      Promise.all([
        client.destination(destination).stats(),
        entity !== undefined && state === 'delivered' ? client.entity(destination, entity) : undefined,
        isWaiting(state) ? client.whyWaiting(id) : undefined,
      ]),
    `${id} ${isWaiting(state) || state}`,
  );
  if (!result && !error) return null;
  const [stats, current, waits] = result?.data ?? [];
  return <CommandsOn message={message} verbs={offersFor(message, stats, { entity: current, waits })} />;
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
