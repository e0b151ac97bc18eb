import type { AnyStateMachine } from 'xstate';
import { destinationMachine } from './destination.js';
import { messageMachine } from './message.js';
import { sequencerMachine } from './sequencer.js';

export type { DestinationEvent, DestinationState } from './destination.js';
export type { MessageEvent, MessageState } from './message.js';
export type { SequencerEvent, SequencerState } from './sequencer.js';
export { destinationMachine, messageMachine, sequencerMachine };

export const machines = {
  message: messageMachine,
  sequencer: sequencerMachine,
  destination: destinationMachine,
};

export type MachineName = keyof typeof machines;

/** The machine's XState config, as plain JSON. Guards and actions are named in it, not implemented. */
export function toConfig(machine: AnyStateMachine): Record<string, unknown> {
  return JSON.parse(JSON.stringify(machine.config));
}

export { toMermaid } from './diagram/mermaid.js';
export { toSvg } from './diagram/svg.js';
