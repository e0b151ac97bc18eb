import { setup } from 'xstate';
import { actionsNamed, type FactEvent, guardsFor } from './vocabulary.js';

/** The states that a sequencer rests in. */
export const sequencerStates = [
  'idle',
  'ready',
  'sending',
  'awaiting',
  'backingOff',
  'settling',
  'overrunning',
  'superseding',
  'blocked',
] as const;

export const sequencerFacts = [
  /** The arrival is older than the newest complete message accepted. */
  'obsolete',
  /** The arrival is not due yet. */
  'delayed',
  /** The arrival is older than the newest message sent. */
  'overtaken',
  /** The arrival holds the entity's whole state. */
  'complete',
  /** A complete message has replaced more than one commit can take, and some of them are left. */
  'superseding',
  /** No message is in line. */
  'empty',
  /** The first in line is a dead letter. */
  'headFaulted',
  /** The first in line is waiting out its backoff. */
  'headBackingOff',
  /** An earlier request may still be running, the receiver asked for time, or a delayed message is falling due. */
  'held',
  /** The attempt that ended was certainly not applied. */
  'unapplied',
  /** The attempt that ended may still be running at the receiver. */
  'mayBeRunning',
  /** The attempt has ended, and its request goes on: a handler that timed out, or a batch with other messages. */
  'overran',
  /** The receiver accepted the request, and will call back. */
  'acknowledged',
] as const;

const actions = [
  'supersedeArrival',
  'setAside',
  'faultArrival',
  'supersedeEarlier',
  'joinLine',
  'offerHead',
  'withdrawHead',
  'wakeAfterBackoff',
  'wakeAfterHold',
  'dispatchHead',
  'restoreMarks',
  'holdNext',
  'retire',
] as const;

export type SequencerState = (typeof sequencerStates)[number];
export type SequencerFact = (typeof sequencerFacts)[number];
export type SequencerAction = (typeof actions)[number];
export type SequencerEvent = FactEvent<'arrive' | 'review' | 'grant' | 'finish' | 'release', SequencerFact>;

const letGo = [
  { guard: 'mayBeRunning', target: 'choosing', actions: 'holdNext' },
  { guard: 'unapplied', target: 'choosing', actions: 'restoreMarks' },
  { target: 'choosing' },
] as const;

export const sequencerMachine = setup({
  types: { events: {} as SequencerEvent },
  guards: guardsFor(sequencerFacts),
  actions: actionsNamed(actions),
}).createMachine({
  id: 'sequencer',
  description: 'Latest-wins for one entity: which message may go next, and when.',
  initial: 'idle',
  on: {
    arrive: [
      { guard: 'obsolete', actions: 'supersedeArrival' },
      { guard: 'delayed', actions: 'setAside' },
      { guard: 'overtaken', actions: ['setAside', 'faultArrival'] },
      { guard: 'complete', actions: ['joinLine', 'supersedeEarlier'] },
      { actions: 'joinLine' },
    ],
  },
  states: {
    idle: {
      description: 'Nothing is in line. The entity is only its marks on disk.',
      entry: 'retire',
      on: { review: 'choosing' },
    },
    choosing: {
      description: 'Looks at the first in line. Never rested in.',
      always: [
        { guard: 'superseding', target: 'superseding' },
        { guard: 'empty', target: 'idle' },
        { guard: 'headFaulted', target: 'blocked' },
        { guard: 'headBackingOff', target: 'backingOff' },
        { target: 'ready' },
      ],
    },
    ready: {
      description: 'The first in line waits for the destination to grant a slot.',
      entry: 'offerHead',
      exit: 'withdrawHead',
      on: {
        grant: [
          { guard: 'held', target: 'settling' },
          { target: 'sending', actions: 'dispatchHead' },
        ],
        review: 'choosing',
      },
    },
    sending: {
      description: 'One message is with the receiver. No other may leave.',
      on: {
        finish: [
          { guard: 'acknowledged', target: 'awaiting' },
          { guard: 'overran', target: 'overrunning', actions: 'holdNext' },
          ...letGo,
        ],
      },
    },
    awaiting: {
      description: 'The receiver is working on one message, and will call back. No other may leave.',
      on: { finish: letGo },
    },
    overrunning: {
      description:
        'A handler outlived its timeout, or a batch its cancelled message. That holds the entity until it ends.',
      on: { release: 'choosing' },
    },
    superseding: {
      description: 'A complete message replaces a long line, a part in each commit, and then goes.',
      on: { review: 'choosing' },
    },
    settling: {
      description: 'Waits for a slow old request to end at the receiver, or for its Retry-After.',
      entry: 'wakeAfterHold',
      on: { review: 'choosing' },
    },
    backingOff: {
      description: 'The first in line failed, and keeps its place until its retry is due.',
      entry: 'wakeAfterBackoff',
      on: { review: 'choosing' },
    },
    blocked: {
      description: 'The first in line is faulted, and holds the partial messages behind it.',
      on: { review: 'choosing' },
    },
  },
});
