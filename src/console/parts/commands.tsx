import type { ComponentProps } from 'preact';
import { useLayoutEffect, useRef } from 'preact/hooks';
import type { Client, MessageSummary, Tally } from '../../client/index.js';
import { isFinal } from '../../model/message.js';
import { plural } from '../../model/words.js';
import { useLive } from '../hooks.js';
import type { Question } from '../live.js';

const WORDS = {
  redrive: {
    title: 'Redrive',
    done: 'redriven',
    warning: 'A redriven message gets a fresh set of attempts. It cannot overwrite a newer version.',
  },
  cancel: {
    title: 'Cancel',
    done: 'cancelled',
    warning: 'A cancelled message is never sent again. This cannot be undone.',
  },
};

function run({ verb, target }: Question): (client: Client) => Promise<string> {
  const report = ({ count, refused }: Tally): string =>
    `${plural(count, 'message')} ${WORDS[verb].done}${refused > 0 ? `. ${plural(refused, 'other')} could not be` : ''}.`;
  return (client) => (verb === 'redrive' ? client.redrive(target) : client.cancel(target)).then(report);
}

/** The button for any command. It is hidden if the token can only read. */
export function CommandButton(props: ComponentProps<'button'>) {
  return useLive('connection').permission === 'write' ? <button type="button" {...props} /> : null;
}

/** A button that asks for confirmation before it runs its command. */
export function ConfirmButton({ label, ...question }: Question & { label: string }) {
  const live = useLive();
  return <CommandButton onClick={() => live.ask(question)}>{label}</CommandButton>;
}

/** The dialog is rendered outside the views, so that a refresh cannot change the command that is being confirmed. */
export function Confirmation() {
  const live = useLive('question');
  const { question } = live;
  const dialog = useRef<HTMLDialogElement>(null);
  useLayoutEffect(() => dialog.current?.showModal(), [question]);
  if (!question) return null;

  const { verb, target, count } = question;
  const command = `${WORDS[verb].title} ${plural(count, 'message')}`;
  const close = (): void => {
    dialog.current?.close();
    live.ask(undefined);
  };
  const confirm = (): void => {
    close();
    void live.act(run(question));
  };
  return (
    <dialog ref={dialog} aria-labelledby="question" onCancel={close}>
      <h2 id="question">{command}?</h2>
      <p class="muted">
        {typeof target === 'string' ? (
          <span class="id">{target}</span>
        ) : (
          `All of ${target.destination}'s dead letters with this cause, any that come meanwhile included.`
        )}
      </p>
      <p>{WORDS[verb].warning}</p>
      <footer>
        <button type="button" onClick={close}>
          Go back
        </button>
        <button type="button" class={verb === 'cancel' ? 'danger' : 'primary'} onClick={confirm}>
          {command}
        </button>
      </footer>
    </dialog>
  );
}

/** The buttons for the commands that a message's state allows. */
export function Commands({ message: { id, state } }: { message: MessageSummary }) {
  return (
    <span class="commands">
      {state === 'faulted' && <ConfirmButton verb="redrive" target={id} count={1} label="Redrive" />}
      {!isFinal(state) && <ConfirmButton verb="cancel" target={id} count={1} label="Cancel" />}
    </span>
  );
}
