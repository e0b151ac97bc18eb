import { isExpiredAt, isWaiting, type Wait } from '../../model/wait.js';
import type { DestinationActor } from '../destination/destination-actor.js';
import type { Message } from '../entity/sequencer.js';
import type { Input } from '../loop/runtime.js';
import { onMessage } from './find.js';

// Each part of the engine names what it holds a message for. This only gathers that, and decides nothing.

/** What keeps a message from leaving, the most lasting first. It is empty unless the message is pending or retrying. */
export const describeWaits = (id: string): Input<Wait[]> =>
  onMessage(id, {
    decide({ isDelivering, steady }, { message, destination, record }): Wait[] {
      if (!message || !isWaiting(message.state)) return [];
      if (!destination.isConfigured) return [{ reason: 'not_configured' }];
      if (!isDelivering) return [{ reason: 'no_owner' }];
      return waitsOf(message, destination).map((wait) => {
        if (wait.until === undefined) return wait;
        const until = Math.round(steady.toWall(wait.until));
        // A batch leaves as soon as it is full.
        const expiresFirst = wait.reason !== 'batch' && isExpiredAt(record.expiresAt, until);
        return { ...wait, until, ...(expiresFirst && { expiresFirst }) };
      });
    },
  });

/** Times are steady here. */
function waitsOf(message: Message, destination: DestinationActor): Wait[] {
  const { sequencer } = message;
  const all = [...destination.holds(), ...sequencer.holdsOn(message)];
  const { now } = sequencer;
  const isTimed = ({ reason, until }: Wait): boolean => until !== undefined && reason !== 'breaker';
  // Timed waits run side by side, so only the last to end matters. A backoff that a `Retry-After` set ends with it.
  const [last] = all
    .filter(isTimed)
    .filter(({ until = 0 }) => until > now)
    .sort((a, b) => Math.round(b.until as number) - Math.round(a.until as number));
  const lasting = [...all.filter((wait) => !isTimed(wait)), ...(last ? [last] : [])];
  // A slot matters only to a message that could take one.
  return lasting.length > 0 ? lasting : [destination.dispatcher.shortage(message)];
}
