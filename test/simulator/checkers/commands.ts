import { endOf, isFinal, must } from './history.js';

/**
 * A bulk order fixes its selection when its turn comes, which the history does not show. These are the moments at
 * which that can have been, each as the last transition before it and the messages that matched then. They lie after
 * the sends that were made before the order, and before those that were made after it.
 */
function selectionsOf(history, order) {
  const { messages, stream } = history;
  const { destination, entity, asked } = order;
  const states = [order.state ?? 'faulted'].flat();
  // A send that waits for its member to be resolved holds up nothing of another member's.
  const keepsItsPlace = (message) => !history.settings.groups || message.destination === destination;
  const sent = [...messages.values()].filter(
    (message) => message.asked !== undefined && keepsItsPlace(message),
  );
  const lastSealedBy = (tick) => stream.findLast(({ sealed }) => sealed < tick)?.seq ?? 0;
  const acceptances = (isWanted) => sent.filter(isWanted).map(({ path }) => path[0].seq);
  const first = Math.max(lastSealedBy(asked), ...acceptances((message) => message.asked < asked));
  const last = Math.min(
    lastSealedBy(endOf(history, order)),
    ...acceptances((message) => message.asked > asked).map((seq) => seq - 1),
  );

  const candidates = [...messages.values()].filter(
    (message) => message.destination === destination && (!entity || message.entity === entity),
  );
  return Array.from({ length: Math.max(0, last - first + 1) }, (_, index) => {
    const seq = first + index;
    const matches = ({ path }) => states.includes(path.findLast((each) => each.seq <= seq)?.to);
    return { seq, matched: candidates.filter(matches) };
  });
}

const ordersOf = ({ orders }, ...types) => orders.filter(({ type }) => types.includes(type));

const explainsTally = ({ result }, { matched }) => result.count + result.refused <= matched.length;

export const commands = {
  'a bulk cancel ends every message that matched at its turn, and lets none of them leave'(history) {
    for (const order of ordersOf(history, 'cancelAll').filter(({ acknowledged }) => acknowledged)) {
      const isCarriedOut = ({ seq, matched }) =>
        matched.every(
          ({ path, last }) =>
            isFinal(last.to) &&
            last.landed < order.acknowledged &&
            !path.some((each) => each.to === 'sending' && each.seq > seq),
        );
      const selections = selectionsOf(history, order);
      must(
        selections.some((selection) => explainsTally(order, selection) && isCarriedOut(selection)),
        { order, selections },
      );
    }
  },

  'a bulk redrive counts what matched at its turn, and nothing that came to match later'(history) {
    for (const order of ordersOf(history, 'redriveAll').filter(({ acknowledged }) => acknowledged)) {
      const selections = selectionsOf(history, order);
      must(
        selections.some((selection) => explainsTally(order, selection)),
        { order, selections },
      );
    }
  },

  'nothing is cancelled or redriven that no order names'(history) {
    const { stream, orders } = history;
    const selections = (...types) =>
      ordersOf(history, ...types).flatMap((order) => selectionsOf(history, order));
    const bulk = { cancel: selections('cancelAll', 'purge'), redrive: selections('redriveAll') };
    for (const transition of stream.filter(({ event }) => event in bulk)) {
      const { id, event, sealed } = transition;
      const isNamed = orders.some((order) => order.type === event && order.id === id && order.asked < sealed);
      const hasMatched = ({ seq, matched }) => seq < transition.seq && matched.some((each) => each.id === id);
      must(isNamed || bulk[event].some(hasMatched), transition);
    }
  },
};
