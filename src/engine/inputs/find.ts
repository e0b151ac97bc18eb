import { unknownMessage } from '../../model/errors.js';
import type { MessageRecord } from '../../store/records.js';
import type { Needs } from '../base/needs.js';
import type { DestinationActor } from '../destination/destination-actor.js';
import type { Message, Sequencer } from '../entity/sequencer.js';
import type { Input, Runtime } from '../loop/runtime.js';

/** A message's record, with the actors that it has in memory. */
export interface Found {
  readonly record: MessageRecord;
  readonly destination: DestinationActor;
  /** Absent if it is final. */
  readonly message: Message | undefined;
  readonly sequencer: Sequencer | undefined;
}

/** What is to be done to one message. */
export interface Command<Result = void> {
  /** Asks for what it needs beside the message and its entity. */
  declare?(runtime: Runtime, found: Found, needs: Needs): void;
  decide(runtime: Runtime, found: Found): Result;
}

export function find({ destinations }: Runtime, record: MessageRecord): Found {
  const destination = destinations.get(record.destination);
  const message = destination.backlog.find(record.arrival);
  return {
    record,
    destination,
    message,
    sequencer: message?.sequencer ?? destination.findSequencer(record.entity),
  };
}

/** Asks for all that a command on this message will touch. */
export function declareCommand(
  runtime: Runtime,
  command: Command<unknown>,
  record: MessageRecord,
  needs: Needs,
): void {
  const found = find(runtime, record);
  (found.sequencer ?? found.destination).checkLoaded(needs);
  command.declare?.(runtime, found, needs);
}

/** Runs a command on the message with this id, and refuses if there is none. */
export function onMessage<Result>(id: string, command: Command<Result>): Input<Result> {
  return {
    declare(runtime, needs) {
      const record = needs.id(id) && runtime.data.recordOf(id);
      if (record) declareCommand(runtime, command, record, needs);
    },
    decide(runtime) {
      const record = runtime.data.recordOf(id);
      if (!record) throw unknownMessage(id);
      return command.decide(runtime, find(runtime, record));
    },
  };
}

/**
 * An operator's command sees a message only once all that was to supersede it, or to be superseded by it, has been.
 * Until then this gives false, and has to be submitted again.
 */
export function onceSuperseded(command: Command): Command<boolean> {
  return {
    declare: command.declare?.bind(command),
    decide(runtime, found) {
      if (found.message && runtime.supersessions.successorIn(found.message.sequencer)) return false;
      command.decide(runtime, found);
      return true;
    },
  };
}
