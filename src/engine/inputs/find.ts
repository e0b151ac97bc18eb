import { unknownMessage } from '../../model/errors.js';
import type { MessageRecord } from '../../store/records.js';
import type { Needs } from '../base/needs.js';
import { isUnderWay } from '../destination/callbacks.js';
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
  /** It may send the follow-on of a cancel, which only the destination's definition describes. */
  readonly mayCancel?: boolean;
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

/** A command that cannot be decided yet. It has to be submitted again, once `after` has resolved. */
export interface Later {
  after?: Promise<void>;
}

/**
 * An operator's command sees a message only once all that was to supersede it, or to be superseded by it, has been, and
 * once a member that its receiver may be working for has been resolved.
 */
export function whenReady(command: Command): Command<Later | undefined> {
  return {
    declare: command.declare?.bind(command),
    decide(runtime, found) {
      const { message, record, destination } = found;
      if (message && runtime.supersessions.successorIn(message.sequencer)) return {};
      const tellsReceiver = command.mayCancel && message && isUnderWay(message, record);
      const after = tellsReceiver ? destination.awaitedDefinition() : undefined;
      if (after) return { after };
      command.decide(runtime, found);
      return undefined;
    },
  };
}
