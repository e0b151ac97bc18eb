import { storedVersionKey } from '../../model/version.js';
import type { MessageRecord } from '../../store/records.js';
import type { RunningAttempt } from '../destination/attempt.js';
import type { DestinationActor } from '../destination/destination-actor.js';
import { isOlder } from '../entity/rank.js';
import type { Message } from '../entity/sequencer.js';
import { MessageActor } from '../message/message-actor.js';
import { openDoubt } from '../message/retry.js';
import type { Runtime } from './runtime.js';

/** Opens the transports, and rebuilds the actors from the store. It reads no final message, so history does not slow it. */
export async function recover(runtime: Runtime): Promise<void> {
  const { destinations, store, head } = runtime;
  if (!runtime.placement) await Promise.all(destinations.named().map(({ transport }) => transport?.open?.()));
  for (const record of head.destinations) destinations.stored(record.name).restore(record);

  const loadMembers = (page: { destination: string }[]): Promise<void> =>
    runtime.load((needs) => {
      for (const { destination } of page) destinations.stored(destination).checkLoaded(needs);
    });
  const messages: Message[] = [];
  for await (const page of store.backlog()) {
    if (destinations.hasGroups) await loadMembers(page);
    for (const record of page) messages.push(restore(destinations.stored(record.destination), record));
  }
  for await (const page of store.troubles()) {
    if (destinations.hasGroups) await loadMembers(page);
    for (const record of page) {
      const owner = destinations.stored(record.destination);
      const message = record.arrival === undefined ? undefined : owner.backlog.find(record.arrival);
      const sequencer = message?.sequencer ?? owner.sequencer(record.entity);
      owner.troubles.restore(sequencer, record);
      // Only in a salvaged store does a trouble outlast its messages. This ends it.
      if (sequencer.backlog === 0) sequencer.review();
    }
  }

  const cutOff = messages.filter(
    ({ state, sequencer }) => state === 'sending' && sequencer.destination.isConfigured,
  );
  const noted = destinations.all().flatMap(takeNotes);
  for (const message of messages) resumeSuperseding(runtime, message);
  await runtime.load((needs) => {
    for (const message of [...cutOff, ...noted]) message.checkLoaded(needs);
  });
  for (const message of noted) presumeLeft(message);
  // Only now is it known whether something newer waits behind an attempt that was cut off.
  for (const { sequencer } of cutOff) (sequencer.attempt as RunningAttempt).recover();
  for (const { sequencer } of messages) {
    if (sequencer.state === 'idle') sequencer.review();
    else sequencer.destination.watchdog.track(sequencer);
  }

  // A copy may hold versions that were replaced after it was taken.
  if (head.isRestoredCopy) for (const each of destinations.named()) each.breaker.send('pause');
}

/** Puts a stored message back where it stood. */
function restore(destination: DestinationActor, record: MessageRecord): Message {
  const sequencer = destination.sequencer(record.entity);
  const versionKey = storedVersionKey(record.version, destination.settings.versionFormat);
  const message = new MessageActor(sequencer, record, versionKey);
  if (message.state === 'sending') {
    const attempt = destination.dispatcher.startAttempt(message, record);
    attempt.request.hasLeft = true;
    sequencer.restoreHold('sending', attempt);
  } else if (message.state === 'awaiting') {
    sequencer.restoreHold('awaiting', message);
  } else if (message.isDelayed || record.fault?.kind === 'out_of_order') {
    sequencer.setAside(message);
  } else {
    sequencer.joinLine(message);
  }
  return message;
}

/** The messages that may have left unrecorded. */
function takeNotes(destination: DestinationActor): Message[] {
  const { mayLeave = [] } = destination.record;
  // Without its settings a destination gets the default `settleMs`, so its notes are kept, and count again with its own.
  if (mayLeave.length > 0 && destination.isConfigured) destination.update().mayLeave = undefined;
  return mayLeave.flatMap((arrival) => destination.backlog.find(arrival) ?? []);
}

/**
 * For a message that had a note when the last process ended. It may have left, so it counts for ordering as a request
 * that may be running, and keeps its wire key. It spends no attempt, since most such messages never left.
 */
function presumeLeft(message: Message): void {
  const { sequencer, context } = message;
  const record = message.record();
  sequencer.markSent(message, record);
  sequencer.holdOthers(record);
  // Had it left before the last commit was sealed, that commit would have its `sending`.
  const { wall, steady } = context.data.counters.clock?.last ?? context.steady.read();
  if (!openDoubt(record))
    record.doubt = { number: (record.attempt?.number ?? 0) + 1, startedAt: wall, steadyAt: steady };
  context.data.putRecord(record);
}

/** Carries on with what a stored message had not finished superseding when the last process ended. */
function resumeSuperseding({ supersessions }: Runtime, message: Message): void {
  const { sequencer } = message;
  if (message.partial || !sequencer.destination.isConfigured || !sequencer.isInLine(message)) return;
  if (sequencer.oldestBefore(message) && !isOlder(message, sequencer.successor))
    supersessions.postpone(message);
}

/** For an attempt from before a restart. If its handler is still running, it holds the entity's new sequencer too. */
export function holdForHandler(runtime: Runtime, attempt: RunningAttempt): void {
  const { request, record } = attempt;
  if (!request.hasLeft || request.hasReturned) return;
  const sequencer = runtime.destinations.get(record.destination).sequencer(record.entity);
  sequencer.restoreHold('overrunning', attempt);
  attempt.onReturn = () =>
    runtime.handle({
      declare: (needs) => sequencer.checkLoaded(needs),
      decide: () => sequencer.attempt === attempt && sequencer.release(),
    });
}
