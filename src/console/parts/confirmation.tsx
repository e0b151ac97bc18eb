import { useLayoutEffect, useRef } from 'preact/hooks';
import type { Client } from '../../client/index.js';
import { useLive } from '../hooks.js';
import type { Question } from '../questions.js';
import { Facts } from './basics.js';
import { CommandButton } from './command-button.js';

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
  // Back and Forward work behind a dialog, and a question belongs to the view that asked it.
  useLayoutEffect(() => {
    const withdraw = () => live.ask(undefined);
    addEventListener('hashchange', withdraw);
    return () => removeEventListener('hashchange', withdraw);
  }, [live]);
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
