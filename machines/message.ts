import { setup } from 'xstate';
import { actionsNamed, type FactEvent, guardsFor } from './vocabulary.js';

/** State names are part of the store format: renaming one needs a migration. */
export const messageStates = [
  'pending',
  'sending',
  'retrying',
  'awaiting',
  'delivered',
  'faulted',
  'superseded',
  'cancelled',
] as const;

export const faultKinds = [
  'rejected',
  'exhausted',
  'outcome_unknown',
  'expired',
  'out_of_order',
  'callback_timeout',
  'refused',
] as const;

export const messageFacts = [
  /** A newer complete message for the same entity has been accepted. */
  'stale',
  /** Its `expiresAt` has passed. */
  'expired',
  /** An attempt may have been applied, and the receiver would not recognise a repeat. */
  'unrepeatable',
  /** It has had all the attempts that the retry policy allows. */
  'exhausted',
  /** Its destination sends a message again when no callback comes. */
  'resend',
  /** It faulted before the receiver had its last word, so a callback still has something to say. */
  'unanswered',
] as const;

const actions = [
  'startAttempt',
  'scheduleRetry',
  'abortAttempt',
  'setDeadline',
  'clearFault',
  'sendFollowOn',
  'startOver',
  'noteSuccessor',
  'reportFault',
  'holdEntity',
  'rejoinLine',
  'leaveLine',
  'notifySequencer',
] as const;

export type MessageState = (typeof messageStates)[number];
export type MessageFact = (typeof messageFacts)[number];
export type MessageAction = (typeof actions)[number] | 'recordFault';
export type MessageEvent = FactEvent<
  | 'dispatch'
  | 'succeed'
  | 'reject'
  | 'fail'
  | 'acknowledge'
  | 'complete'
  | 'refuse'
  | 'timeOut'
  | 'supersede'
  | 'overtake'
  | 'expire'
  | 'invalidate'
  | 'cancel'
  | 'redrive',
  MessageFact
>;
export type FaultKind = (typeof faultKinds)[number];

const fault = (kind: FaultKind) =>
  ({ target: 'faulted', actions: { type: 'recordFault', params: { kind } } }) as const;

const supersedeIfStale = { guard: 'stale', target: 'superseded' } as const;

const faultIfUnrepeatable = { guard: 'unrepeatable', ...fault('outcome_unknown') } as const;

const faultIfSpent = [faultIfUnrepeatable, { guard: 'exhausted', ...fault('exhausted') }] as const;

/** A callback can overtake the answer to its request, or follow one that was lost. */
const onCallback = {
  complete: 'delivered',
  refuse: [supersedeIfStale, fault('rejected')],
} as const;

const whileWaiting = {
  overtake: fault('out_of_order'),
  expire: fault('expired'),
  supersede: 'superseded',
  cancel: 'cancelled',
} as const;

export const messageMachine = setup({
  types: { events: {} as MessageEvent },
  guards: guardsFor(messageFacts),
  actions: { ...actionsNamed(actions), recordFault: (_, _params: { kind: FaultKind }) => {} },
}).createMachine({
  id: 'message',
  description: 'The life of one message, from acceptance to its settlement.',
  initial: 'pending',
  states: {
    pending: {
      description: 'On disk, waiting for its due time, its turn in the entity, or a free slot.',
      on: {
        // One that may have left before a crash can have been applied, although it has no attempt.
        dispatch: [{ guard: 'expired', ...fault('expired') }, faultIfUnrepeatable, { target: 'sending' }],
        // It was sent in a transaction, and has been found wrong only on arriving.
        invalidate: fault('refused'),
        ...whileWaiting,
      },
    },
    sending: {
      description:
        'An attempt is under way. Before its request left, this state or a note that it may leave was on disk.',
      entry: ['startAttempt', 'holdEntity'],
      on: {
        succeed: 'delivered',
        acknowledge: 'awaiting',
        reject: [supersedeIfStale, fault('rejected')],
        fail: [supersedeIfStale, ...faultIfSpent, { target: 'retrying' }],
        cancel: { target: 'cancelled', actions: 'abortAttempt' },
        ...onCallback,
      },
    },
    awaiting: {
      description:
        'The receiver accepted it and will call back. It holds its entity, but no connection or slot.',
      entry: ['setDeadline', 'notifySequencer'],
      on: {
        ...onCallback,
        timeOut: [supersedeIfStale, { guard: 'resend', target: 'retrying' }, fault('callback_timeout')],
        cancel: 'cancelled',
      },
    },
    retrying: {
      description: 'An attempt failed. It keeps its place in the entity and waits for the next one.',
      entry: ['scheduleRetry', 'notifySequencer'],
      on: {
        // Settings may have changed, or the receiver's memory of the key run out, since the failure.
        dispatch: [{ guard: 'expired', ...fault('expired') }, ...faultIfSpent, { target: 'sending' }],
        ...onCallback,
        ...whileWaiting,
      },
    },
    faulted: {
      description: 'A dead letter. It stays until it is redriven, cancelled or superseded.',
      entry: ['reportFault', 'notifySequencer'],
      on: {
        redrive: { target: 'pending', actions: ['startOver', 'rejoinLine'] },
        complete: { guard: 'unanswered', target: 'delivered', actions: 'clearFault' },
        refuse: {
          guard: 'unanswered',
          target: 'faulted',
          actions: [fault('rejected').actions, 'notifySequencer'],
        },
        supersede: 'superseded',
        cancel: 'cancelled',
      },
    },
    delivered: {
      description: 'The receiver took it.',
      type: 'final',
      entry: ['leaveLine', 'notifySequencer'],
    },
    superseded: {
      description: 'A newer complete message replaced it.',
      type: 'final',
      entry: ['noteSuccessor', 'leaveLine', 'notifySequencer'],
    },
    cancelled: {
      description: 'An operator withdrew it.',
      type: 'final',
      entry: ['leaveLine', 'notifySequencer', 'sendFollowOn'],
    },
  },
});
