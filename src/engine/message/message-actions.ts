import { randomUUID } from 'node:crypto';
import { nanoid } from 'nanoid';
import type { FaultKind, MessageAction } from '../../../machines/message.js';
import type { Attempt, Fault, FaultReport } from '../../model/message.js';
import { toPayload } from '../../model/payload.js';
import type { Correlation, MessageRecord } from '../../store/records.js';
import type { Standing } from '../destination/ready-queue.js';
import type { Sequencer } from '../entity/sequencer.js';
import { describeFault } from './faults.js';
import type { Cause, MessageActor } from './message-actor.js';
import { attemptsSpent } from './retry.js';

type Action = (message: MessageActor, record: MessageRecord, cause: Cause, params: unknown) => void;

const newSecret = (): string => nanoid(32);

/** What the message machine's actions do. */
export const actions: Record<MessageAction, Action> = {
  startAttempt(message, record) {
    if (record.attempt) message.runtime.ledger.putAttempt(message.arrival, record.attempt);
    record.attempt = { number: (record.attempt?.number ?? 0) + 1, startedAt: record.updatedAt };
    if (message.sequencer.destination.settings.callback) record.correlation ??= { secret: newSecret() };
    message.sequencer.depart(message, record);
  },

  scheduleRetry(message, record, { retryAt }) {
    record.dueAt = message.dueAt = retryAt;
    (record.attempt as Attempt).nextAt = message.runtime.steady.toWall(retryAt as number);
    message.standing = standingOf(record, message.sequencer);
  },

  abortAttempt(message) {
    message.sequencer.flight?.cancel();
  },

  setDeadline(message, record) {
    const { flight, destination } = message.sequencer;
    record.dueAt = message.runtime.steady.now() + (destination.settings.callback?.timeoutMs ?? 0);
    record.correlation = {
      ...(record.correlation as Correlation),
      open: true,
      marksBefore: flight?.marksBefore,
    };
    message.sleep(record.dueAt);
  },

  clearFault(_message, record) {
    record.fault = undefined;
  },

  sendFollowOn(message, _record, { followOn }) {
    if (followOn) message.runtime.intake.admit(followOn);
  },

  recordFault(message, record, { outcome }, params) {
    record.fault = describeFault((params as { kind: FaultKind }).kind, record, outcome);
    // A redrive then keeps the key, or the items that were applied would be applied again.
    if (outcome?.partlyApplied && record.attempt)
      record.doubt ??= { number: record.attempt.number, startedAt: record.attempt.startedAt };
    message.sequencer.destination.watchdog.troubles.noteFault(message, record);
  },

  reportFault(message, record) {
    const { deadLetter } = message.sequencer.destination.settings;
    if (deadLetter === undefined || record.report) return;
    const { id, destination, entity, version, fault, attempt, acceptedAt, updatedAt: faultedAt } = record;
    const attempts = attempt?.number ?? 0;
    const report: FaultReport = {
      id,
      destination,
      entity,
      version,
      fault: fault as Fault,
      attempts,
      acceptedAt,
      faultedAt,
    };
    message.runtime.intake.admit({
      destination: deadLetter,
      payload: toPayload(report),
      versionKey: '',
      report: true,
    });
  },

  startOver(message, record, { newKey }) {
    // Under the old key the receiver would replay its rejection. But if an attempt may have been applied,
    // that key is all that keeps it from being applied twice.
    const open = newKey ? undefined : record.correlation?.open;
    // Servers also redirect to the result of a request that they have applied.
    const wasRedirected = record.attempt?.status === 302 || record.attempt?.status === 303;
    if (newKey || !(record.doubt || open || wasRedirected)) {
      record.key = randomUUID();
      record.doubt = undefined;
    }
    message.runtime.ledger.setReply(message.arrival, record, undefined);
    if (message.dates && message.isExpired) record.expiresAt = message.dates.expiresAt = undefined;
    record.forgiven = record.attempt?.number;
    if (!isWatched(message, record)) message.waitSince(message.runtime.steady.now());
    record.fault = record.crashes = record.deferrals = record.strikes = undefined;
    record.correlation = open && { secret: newSecret(), open };
    message.standing = standingOf(record, message.sequencer);
    message.sleep();
    message.sequencer.arrive(message);
  },

  noteSuccessor(message, record, { successor }) {
    const { sequencer } = message;
    record.supersededBy = (successor?.record() ?? sequencer.completeMark())?.id;
    if (isWatched(message, record)) (successor ?? sequencer.successor)?.takeOverWait(message);
  },

  leaveLine(message, record) {
    message.runtime.ledger.retireMessage(message.arrival, record);
    message.runtime.occupancy.countMessage(message.versionKey, record.entity, -1);
    message.sequencer.remove(message);
    const { destination } = message.sequencer;
    destination.countFinal(message.state, 1);
    if (message.state !== 'superseded') destination.watchdog.troubles.noteProgress(message.sequencer);
  },
};

/** The wait of a dead letter that nobody was to be alerted of must not make the entity's next message overdue. */
function isWatched({ sequencer }: MessageActor, { fault }: MessageRecord): boolean {
  if (!fault) return true;
  return fault.kind !== 'out_of_order' && sequencer.destination.watchdog.troubles.of(sequencer) !== undefined;
}

/**
 * One crash is most likely a deploy. After two, or before its last attempt, a message is tried apart from
 * the others that were in flight, so that one that kills the process takes no innocent with it.
 */
export function standingOf(record: MessageRecord, { destination }: Sequencer): Standing {
  const { crashes = 0 } = record;
  const { retry, fixedAttempts } = destination.settings;
  const spent = attemptsSpent(record);
  if (crashes >= 2 || (crashes === 1 && fixedAttempts && spent + 1 >= retry.attempts)) return 'suspect';
  return spent > 0 ? 'tried' : 'untried';
}
