import type { SequencerAction } from '../../../machines/sequencer.js';
import { withoutSent, withSettling } from '../../store/marks.js';
import type { MessageRecord } from '../../store/records.js';
import type { MessageActor } from '../message/message-actor.js';
import { retryFacts } from '../message/retry.js';
import type { Sequencer } from './sequencer.js';

/** `message` is the arrival, or else the first in line. */
type Action = (sequencer: Sequencer, message: MessageActor) => void;

/** What the sequencer machine's actions do. */
export const actions: Record<SequencerAction, Action> = {
  supersedeArrival(_sequencer, arrival) {
    arrival.send('supersede');
  },

  faultArrival(_sequencer, arrival) {
    arrival.send('overtake');
  },

  setAside(sequencer, arrival) {
    sequencer.setAside(arrival);
  },

  joinLine(sequencer, arrival) {
    const { head } = sequencer;
    sequencer.joinLine(arrival);
    if (head && sequencer.head === arrival) arrival.takeOverWait(head);
  },

  supersedeEarlier(_sequencer, arrival) {
    arrival.runtime.supersessions.begin(arrival);
  },

  offerHead(sequencer, head) {
    const { ready, watchdog } = sequencer.destination;
    ready.offer(sequencer, head, watchdog.troubles.of(sequencer) !== undefined);
  },

  withdrawHead(sequencer) {
    sequencer.destination.ready.withdraw(sequencer);
  },

  wakeAfterBackoff(_sequencer, head) {
    head.sleep(head.dueAt);
  },

  wakeAfterHold(sequencer, head) {
    const until = sequencer.heldUntil;
    if (until > sequencer.now) head.sleep(until);
    else head.runtime.scheduler.whenCaughtUp(() => sequencer.state === 'settling' && sequencer.review());
  },

  dispatchHead({ destination }, head) {
    const record = head.record();
    const { unrepeatable, exhausted } = retryFacts(record, destination);
    head.send('dispatch', { expired: head.isExpired, unrepeatable, exhausted }, { record });
  },

  restoreMarks(sequencer) {
    const before = sequencer.marksBefore;
    if (before) sequencer.marks = withoutSent(sequencer.marks, before);
  },

  holdNext(sequencer) {
    const until = sequencer.now + sequencer.destination.settings.settleMs;
    sequencer.marks = withSettling(
      sequencer.marks,
      (sequencer.holderRecord() as MessageRecord).arrival,
      until,
    );
  },

  retire(sequencer) {
    sequencer.retire();
  },
};
