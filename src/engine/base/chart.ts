import { type AnyStateMachine, initialTransition, transition } from 'xstate';
import {
  type DestinationAction,
  type DestinationEvent,
  type DestinationFact,
  type DestinationState,
  destinationFacts,
  destinationMachine,
} from '../../../machines/destination.js';
import {
  type MessageAction,
  type MessageEvent,
  type MessageFact,
  type MessageState,
  messageFacts,
  messageMachine,
} from '../../../machines/message.js';
import {
  type SequencerAction,
  type SequencerEvent,
  type SequencerFact,
  type SequencerState,
  sequencerFacts,
  sequencerMachine,
} from '../../../machines/sequencer.js';
import type { Facts } from '../../../machines/vocabulary.js';

/** What a machine does with one event in one state. */
export interface Step<State = string, Event = string, Fact extends string = string, Action = string> {
  readonly machine: string;
  readonly from: State;
  readonly event: Event;
  /** Those that held, if any did. */
  readonly facts: Facts<Fact> | undefined;
  readonly to: State;
  readonly actions: readonly { readonly type: Action; readonly params?: unknown }[];
}

/**
 * XState's own `transition()`, memoised. A live actor for each message would cost 3.5 KB and half the
 * throughput. The machines have no context, so a state, an event and its facts decide the step.
 */
export class Chart<State extends string, Event extends string, Fact extends string, Action extends string> {
  readonly initial: State;
  readonly #machine: AnyStateMachine;
  readonly #facts: readonly Fact[];
  readonly #bits: Map<string, number>;
  readonly #steps = new Map<State, Map<Event, Map<number, Step<State, Event, Fact, Action> | null>>>();

  constructor(machine: AnyStateMachine, facts: readonly Fact[]) {
    this.#machine = machine;
    this.#facts = facts;
    this.#bits = new Map(facts.map((fact, index) => [fact, 1 << index]));
    this.initial = initialTransition(machine)[0].value;
  }

  /** `null` if the machine does not take this event in this state. */
  step(from: State, event: Event, facts?: Facts<Fact>): Step<State, Event, Fact, Action> | null {
    let mask = 0;
    for (const fact in facts) if (facts[fact as Fact]) mask |= this.#bits.get(fact) ?? 0;
    const cases = mapAt(mapAt(this.#steps, from), event);
    let step = cases.get(mask);
    if (step === undefined) {
      step = this.#ask(from, event, mask);
      cases.set(mask, step);
    }
    return step;
  }

  #ask(from: State, type: Event, mask: number): Step<State, Event, Fact, Action> | null {
    const held = this.#facts.filter((_, index) => mask & (1 << index));
    const facts = Object.freeze(Object.fromEntries(held.map((fact) => [fact, true]))) as Facts<Fact>;
    const snapshot = this.#machine.resolveState({ value: from, context: {} });
    if (snapshot.status === 'done' || !snapshot.can({ type, ...facts })) return null;
    const [next, actions] = transition(this.#machine, snapshot, { type, ...facts });
    return {
      machine: this.#machine.id,
      from,
      event: type,
      facts: mask ? facts : undefined,
      to: next.value,
      actions: actions.map((action) => ({ type: action.type as Action, params: action.params })),
    };
  }
}

function mapAt<Key, InnerKey, Value>(outer: Map<Key, Map<InnerKey, Value>>, key: Key): Map<InnerKey, Value> {
  let inner = outer.get(key);
  if (!inner) {
    inner = new Map();
    outer.set(key, inner);
  }
  return inner;
}

export const messageChart = new Chart<MessageState, MessageEvent['type'], MessageFact, MessageAction>(
  messageMachine,
  messageFacts,
);

export const sequencerChart = new Chart<
  SequencerState,
  SequencerEvent['type'],
  SequencerFact,
  SequencerAction
>(sequencerMachine, sequencerFacts);

export const destinationChart = new Chart<
  DestinationState,
  DestinationEvent['type'],
  DestinationFact,
  DestinationAction
>(destinationMachine, destinationFacts);
