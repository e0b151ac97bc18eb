import { goesBack, must } from './history.js';

/** What the receiver ends with. */
export const effects = {
  'delivered means that the receiver applied it'({ messages, effects }) {
    for (const message of messages.values()) {
      if (message.state === 'delivered')
        must(
          effects.some(({ id }) => id === message.id),
          message,
        );
    }
  },

  'the receiver never goes back to something older'(history) {
    const applied = history.effects.map(({ began }) => history.requests.find((each) => each.began === began));
    for (const [index, later] of applied.entries()) {
      for (const earlier of applied.slice(0, index))
        must(!goesBack(history, earlier, later), { earlier, later });
    }
  },

  'a message takes effect once'({ settings, messages, effects }) {
    for (const { id, path } of messages.values()) {
      // A receiver that ignores keys gets a repeat only where someone has asked for it.
      const asked = path.filter(
        ({ event, to }) => event === 'redrive' || (event === 'timeOut' && to === 'retrying'),
      );
      const applied = effects.filter((effect) => effect.id === id);
      must(applied.length <= 1 + (settings.idempotent ? 0 : asked.length), applied);
    }
  },
};
