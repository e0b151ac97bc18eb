import { type MessageState, messageStates } from '../../machines/message.js';

// The states that a message has been in since it was accepted, a letter each.

const LETTERS: Record<MessageState, string> = {
  pending: 'p',
  sending: 's',
  retrying: 'r',
  awaiting: 'a',
  delivered: 'd',
  faulted: 'f',
  superseded: 'u',
  cancelled: 'c',
};

const STEPS_KEPT = 200;

export function extendHistory(stateHistory: string, state: MessageState): string {
  return (stateHistory + LETTERS[state]).slice(-STEPS_KEPT);
}

export function readHistory(stateHistory: string): MessageState[] {
  return [...stateHistory].map(
    (letter) => messageStates.find((state) => LETTERS[state] === letter) as MessageState,
  );
}
