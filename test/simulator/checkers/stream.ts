import { messageStates } from '../../../machines/message.js';
import { must } from './history.js';

export const stream = {
  'the stream has no gaps, and each message has an unbroken chain'({ stream }) {
    const states = new Map();
    for (const [index, transition] of stream.entries()) {
      const { seq, id, from, to } = transition;
      must(seq === index + 1 && from === (states.get(id) ?? null), transition);
      states.set(id, to);
    }
  },

  'a transition is shown only once it is on disk'({ stream, heard, followed }) {
    for (const shown of [...heard, ...followed.filter(({ gapFrom }) => !gapFrom)]) {
      const stored = stream[shown.seq - 1];
      const isSame = ['id', 'at', 'from', 'to', 'event', 'attempt', 'reason'].every(
        (field) => stored?.[field] === shown[field],
      );
      must(isSame && stored.landed < shown.tick, { shown, stored });
    }
  },

  'a reader that resumes misses nothing, or is told what retention took'({ settings, stream, followed }) {
    let cursor = 0;
    for (const item of followed) {
      must((item.gapFrom ?? item.seq) === cursor + 1, { cursor, item });
      must(!item.gapFrom || Number.isFinite(settings.retentionMs), item);
      cursor = item.seq;
    }
    must(cursor === stream.length, { cursor, length: stream.length });
  },

  'stats agree with list'({ audits }) {
    for (const { stats, items, tick } of audits) {
      for (const [name, counts] of Object.entries(stats)) {
        const names = name === 'hooks' ? ['latest', 'fifo'] : [name];
        const own = items.filter(({ destination }) => names.includes(destination));
        for (const state of messageStates)
          must(counts[state] === own.filter((item) => item.state === state).length, { tick, name, state });
      }
    }
  },
};
