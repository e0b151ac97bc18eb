import { arrivalOf } from '../../model/id.js';
import { storedVersionKey } from '../../model/version.js';
import { DestinationActor } from '../destination/destination-actor.js';
import { MessageActor } from '../message/message-actor.js';
import type { Runtime } from './runtime.js';

/** Rebuilds the actors from the store. It reads nothing of final messages, so history does not slow it. */
export async function recover(runtime: Runtime): Promise<void> {
  const { ledger, destinations } = runtime;
  const { archive } = ledger;
  const destination = (name: string): DestinationActor => {
    const actor = destinations.get(name) ?? new DestinationActor(runtime, name, undefined);
    destinations.set(name, actor);
    return actor;
  };
  for await (const page of archive.destinations()) {
    for (const record of page) destination(record.name).restore(record);
  }

  const messages: MessageActor[] = [];
  for await (const page of archive.liveMessages()) {
    for (const record of page) {
      const owner = destination(record.destination);
      const sequencer = owner.sequencer(record.entity);
      const versionKey = storedVersionKey(record.version, owner.settings.versionFormat);
      const message = new MessageActor(sequencer, record, versionKey);
      sequencer.restore(message, record);
      messages.push(message);
    }
  }

  for await (const page of archive.troubles()) {
    for (const record of page) {
      const owner = destination(record.destination);
      const message = record.id === undefined ? undefined : owner.backlog.find(arrivalOf(record.id));
      const sequencer = message?.sequencer ?? owner.peek(record.entity);
      owner.watchdog.troubles.restore(sequencer, record);
      // Only in a salvaged store does a trouble outlast its messages.
      if (sequencer.backlog === 0) owner.watchdog.troubles.end(sequencer);
    }
  }

  for (const message of messages) {
    if (message.sequencer.destination.definition) message.sequencer.resumeSuperseding(message);
  }
  // Only now is it known whether something newer waits behind an attempt that was cut off.
  for (const { sequencer } of messages) {
    if (sequencer.flight && sequencer.destination.definition) sequencer.flight.recover();
    else if (sequencer.state === 'idle') sequencer.review();
    else sequencer.destination.watchdog.track(sequencer);
  }

  // A copy may hold versions that were replaced after it was taken.
  if (ledger.takeRestoredMark()) for (const each of destinations.values()) each.breaker.send('pause');
}
