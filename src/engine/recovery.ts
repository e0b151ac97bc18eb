import { storedVersionKey } from '../model/version.js';
import { DestinationActor } from './destination-actor.js';
import { MessageActor } from './message-actor.js';
import type { Runtime } from './runtime.js';
import type { Sequencer } from './sequencer.js';

/** Rebuilds the actors from the store. It reads nothing of final messages, so history does not slow it. */
export async function recover(runtime: Runtime): Promise<void> {
  const { ledger, destinations } = runtime;
  const { archive } = ledger;
  const destination = (name: string): DestinationActor => {
    const actor = destinations.get(name) ?? new DestinationActor(runtime, name, undefined);
    destinations.set(name, actor);
    return actor;
  };
  const isRestored = ledger.takeRestoredMark();
  const restored: MessageActor[] = [];

  for await (const page of archive.destinations()) {
    for (const record of page) destination(record.name).restore(record);
  }

  const sequencers: Sequencer[] = [];
  for await (const page of archive.liveMessages()) {
    for (const record of page) {
      const owner = destination(record.destination);
      const sequencer = owner.sequencer(record.entity);
      const versionKey = storedVersionKey(record.version, owner.settings.versionFormat);
      const message = new MessageActor(sequencer, record, versionKey);
      sequencer.restore(message, record);
      if (isRestored) restored.push(message);
      sequencers.push(sequencer);
    }
  }

  // Only now is it known whether something newer waits behind an attempt that was cut off.
  for (const sequencer of sequencers) {
    if (sequencer.flight) sequencer.flight.recover();
    else if (sequencer.state === 'idle') sequencer.review();
  }

  if (!isRestored) return;
  // A copy may hold versions that were replaced after it was taken.
  for (const each of destinations.values()) each.send('pause');
  // And in one that was salvaged, a message's record may be older than its entity's marks.
  for (const message of restored) {
    if (message.state !== 'pending' && message.state !== 'retrying') continue;
    if (message.sequencer.isObsolete(message) || message.sequencer.isOvertaken(message))
      message.sequencer.arrive(message);
    message.sequencer.review();
  }
}
