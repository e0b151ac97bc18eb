import { setup } from 'xstate';
import { actionsNamed, type FactEvent, guardsFor } from './vocabulary.js';

export const destinationStates = ['healthy', 'open', 'probing', 'paused'] as const;

export const destinationFacts = [
  /** Enough different entities have failed in a row to open the breaker. */
  'tripped',
  /** The attempt that failed was the probe, not a trial or one that left before the breaker opened. */
  'probe',
] as const;

const actions = [
  'closeBreaker',
  'openBreaker',
  'scheduleProbe',
  'cancelProbe',
  'startTrials',
  'stopTrials',
  'savePaused',
  'saveResumed',
] as const;

export type DestinationState = (typeof destinationStates)[number];
export type DestinationFact = (typeof destinationFacts)[number];
export type DestinationAction = (typeof actions)[number];

/**
 * An attempt ends in one of three events. `answer`: the receiver works, whether it took the message or not. `err`: it
 * answered with an error, which may be about that message alone. `fail`: it is unreachable, throttling or refusing
 * the credentials, which is the same for every message.
 */
export type DestinationEvent = FactEvent<
  'answer' | 'err' | 'fail' | 'cool' | 'pause' | 'resume',
  DestinationFact
>;

const untilItWorks = { answer: 'healthy', resume: 'healthy', pause: 'paused' } as const;

export const destinationMachine = setup({
  types: { events: {} as DestinationEvent },
  guards: guardsFor(destinationFacts),
  actions: actionsNamed(actions),
}).createMachine({
  id: 'destination',
  description: 'The breaker and the pause switch of one destination.',
  initial: 'healthy',
  states: {
    healthy: {
      description: 'Messages leave as fast as concurrency and the rate limit allow.',
      entry: ['closeBreaker', 'stopTrials'],
      on: {
        answer: { actions: 'closeBreaker' },
        err: { guard: 'tripped', target: 'open', actions: 'startTrials' },
        fail: { guard: 'tripped', target: 'open' },
        pause: 'paused',
      },
    },
    open: {
      description:
        'The receiver looks down. While it answers at all, five messages a second are still tried.',
      entry: ['openBreaker', 'scheduleProbe'],
      exit: 'cancelProbe',
      on: {
        cool: 'probing',
        err: { actions: 'startTrials' },
        fail: { actions: 'stopTrials' },
        ...untilItWorks,
      },
    },
    probing: {
      description: 'The same, and one message finds out whether the receiver is back.',
      on: {
        err: [{ guard: 'probe', target: 'open', actions: 'startTrials' }, { actions: 'startTrials' }],
        fail: [{ guard: 'probe', target: 'open', actions: 'stopTrials' }, { actions: 'stopTrials' }],
        ...untilItWorks,
      },
    },
    paused: {
      description: 'An operator stopped delivery. Messages are still accepted.',
      entry: ['stopTrials', 'savePaused'],
      exit: 'saveResumed',
      on: { resume: 'healthy' },
    },
  },
});
