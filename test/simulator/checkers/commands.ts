import { isFinal, must } from './history.js';

/**
 * The states that a message may have had in memory when an order was given: the one that the commits sealed by
 * then had left it in, and any that it passed through in the next.
 */
function statesWhenAsked({ path }, { asked }, nextSeal) {
  const sealed = path.findLast((transition) => transition.sealed < asked);
  return [sealed?.to, ...path.filter((transition) => transition.sealed === nextSeal).map(({ to }) => to)];
}

/** For each bulk order, the messages that certainly matched it when it was given, and those that may have. */
function* selections({ orders, messages, stream }, type) {
  for (const order of orders.filter((each) => each.type === type)) {
    const { destination, entity, asked } = order;
    const state = [order.state ?? 'faulted'].flat();
    const nextSeal = stream.find(({ sealed }) => sealed > asked)?.sealed;
    const candidates = [...messages.values()]
      .filter((message) => message.destination === destination && (!entity || message.entity === entity))
      .map((message) => ({
        message,
        fits: statesWhenAsked(message, order, nextSeal).map((each) => state.includes(each)),
      }));
    const where = (holds) => candidates.filter(({ fits }) => holds(fits)).map(({ message }) => message);
    yield {
      order,
      certain: where((fits) => fits.every(Boolean)),
      possible: where((fits) => fits.some(Boolean)),
    };
  }
}

export const commands = {
  'a bulk cancel ends every message that matched, and lets none of them leave'(history) {
    for (const { order, certain } of selections(history, 'cancelAll')) {
      if (!order.acknowledged) continue;
      for (const { path, last } of certain) {
        must(isFinal(last.to) && last.landed < order.acknowledged, { order, last });
        must(!path.some(({ to, sealed }) => to === 'sending' && sealed > order.asked), { order, last });
      }
    }
  },

  'a bulk command counts what matched when it was given, and nothing that came to match later'(history) {
    const all = [...selections(history, 'cancelAll'), ...selections(history, 'redriveAll')];
    for (const { order, possible } of all.filter(({ order }) => order.acknowledged))
      must(order.result.count + order.result.refused <= possible.length, { order, possible });
  },

  'nothing is cancelled or redriven that no order names'(history) {
    const { stream, orders } = history;
    const bulk = {
      cancel: [...selections(history, 'cancelAll'), ...selections(history, 'purge')],
      redrive: [...selections(history, 'redriveAll')],
    };
    for (const transition of stream.filter(({ event }) => event in bulk)) {
      const { id, event, sealed } = transition;
      const isNamed = orders.some((order) => order.type === event && order.id === id && order.asked < sealed);
      const hasMatched = ({ order, possible }) =>
        order.asked < sealed && possible.some((each) => each.id === id);
      must(isNamed || bulk[event].some(hasMatched), transition);
    }
  },
};
