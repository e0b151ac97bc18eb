import { isFinal, must, sameEntity, standingAt } from '../../checkers/history.js';
import { TICKS } from '../process.js';
import { isInDoubt } from './history.js';

/** The tick from which its sender could count on a send. */
const certainAt = ({ way, acknowledged, committed }) => (way ? committed : acknowledged);

const mayBeRepeat = (send, sends) =>
  send.idempotencyKey &&
  sends.some((other) => other !== send && other.idempotencyKey === send.idempotencyKey);

export const sends = {
  'nothing that is acknowledged or committed is lost'({ sends, messages }) {
    for (const send of sends.filter(certainAt)) {
      const message = messages.get(send.id);
      must(message?.destination === send.destination, { send, message });
      must(String(message.body) === (send.flaw === 'body' ? send.text : String(send.body)), {
        send,
        message,
      });
    }
  },

  'a send becomes one message at most, and none if it is refused or rolled back'({ sends, madeBy }) {
    for (const send of sends) {
      const made = madeBy[send.n];
      const mayArrive = send.way
        ? send.committed
        : !send.refusal || isInDoubt(send) || send.refusal === 'unknown_message';
      must(made.length <= (mayArrive ? 1 : 0), { send, made });
      if (send.way && made[0]) must(send.committed < made[0].landed, { send, made });
    }
  },

  'a batch arrives whole, or not at all'({ batches, sends, madeBy }) {
    for (const batch of batches) {
      const arrived = batch.filter(({ n }) => madeBy[n].length > 0);
      must(
        arrived.length === 0 || batch.every((send) => arrived.includes(send) || mayBeRepeat(send, sends)),
        batch,
      );
    }
  },

  'a bad send from SQL is a dead letter, and a good one is not refused'({ sends, madeBy }) {
    for (const send of sends) {
      const [message] = madeBy[send.n];
      const isRefused = message?.path.some(({ event }) => event === 'invalidate');
      if (send.flaw) must(isRefused, { send, message });
      else must(!isRefused || send.entity?.startsWith('mixed'), { send, message });
    }
  },

  "an entity's sends arrive in their caller's order, and after those that were certain at the call"({
    sends,
    messages,
  }) {
    const arrived = [...messages.values()].filter(({ n }) => n !== undefined).map(({ n }) => sends[n]);
    for (const [index, second] of arrived.entries()) {
      for (const first of arrived.slice(0, index).filter((other) => sameEntity(other, second))) {
        const isSameCaller = !first.way && !second.way && first.process === second.process;
        const isSameTransaction = first.batch !== undefined && first.batch === second.batch;
        must(
          !(certainAt(second) < first.asked) && !((isSameCaller || isSameTransaction) && second.n < first.n),
          { first, second },
        );
      }
    }
  },

  'an idempotency key makes one message, until retention has passed'({ settings, messages, sends }) {
    const holders = new Map();
    for (const message of [...messages.values()].filter(({ idempotencyKey }) => idempotencyKey)) {
      const key = `${message.destination} ${message.idempotencyKey}`;
      const last = holders.get(key)?.last;
      if (last)
        must(isFinal(last.to) && message.path[0].latest >= last.earliest + settings.retentionMs, {
          last,
          message,
        });
      holders.set(key, message);
    }
    for (const send of sends.filter(({ acknowledged, way }) => acknowledged && !way)) {
      const { n, stubOf } = messages.get(send.id);
      must(send.duplicate === ((n ?? stubOf) !== send.n), send);
    }
  },

  '`call` and `settled` end once their message has settled, and tell how'(history) {
    const { waits, messages, madeBy, processes, rested, settings, orders } = history;
    const mayBeRemoved = Number.isFinite(settings.retentionMs) || orders.some(({ type }) => type === 'purge');
    for (const wait of waits) {
      const message = wait.id ? messages.get(wait.id) : madeBy[wait.n][0];
      if (!message || processes[wait.process].isKilled) continue;
      if (wait.state)
        must(
          message.path.some(({ to, landed }) => to === wait.state && landed < wait.answered),
          { wait, message },
        );
      if (wait.refusal === 'unknown_message')
        must(mayBeRemoved && isFinal(standingAt(message, wait.answered)?.to), { wait, message });
      if (isFinal(message.state) || message.state === 'faulted')
        must(wait.answered < rested, { wait, message });
    }
  },

  'each tick of a schedule is sent once'({ settings, messages, elapsedMs }) {
    if (!settings.hasSchedule) return;
    const ticks = [...messages.values()]
      .filter(({ entity, replayOf }) => entity === 'schedule' && !replayOf)
      .map(({ body }) => body.tick);
    const ofFirstMinute = ticks.filter((tick) => tick < 60);
    // A schedule starts when its destination first has an owner, which a fault can put off.
    const first = ofFirstMinute[0] ?? TICKS.last + 1;
    const expected = Array.from({ length: TICKS.last + 1 - first }, (_, index) => first + index);
    must(String(ofFirstMinute) === String(expected) && new Set(ticks).size === ticks.length, {
      ticks,
      elapsedMs,
    });
  },
};
