import { messagesOf, momentsOf, pairsOf } from '../../checkers/history.js';

/** With one of these, a caller cannot know whether its call takes effect, or when. */
export const isInDoubt = ({ refusal }) => refusal === 'store_failed' || refusal === 'broker_closed';

/** A history of several replicas, in the shape that the checkers of one process read too. */
export function indexed(history) {
  const { stream, sends, orders } = history;
  const messages = messagesOf({ ...history, arrivals: withoutStubs(history) });
  const requests = history.requests.map((request) => withSending(request, messages));
  return {
    ...{ ...history, messages, requests, starts: [], requestPairs: pairsOf(requests) },
    moments: momentsOf(history, messages),
    commits: [{ landed: 0, sealed: 0 }, ...stream.map(({ landed }) => ({ landed, sealed: landed }))],
    orders: orders.map((order) => (isInDoubt(order) ? { ...order, answered: undefined } : order)),
    /** The messages that each send has become, by its number. */
    madeBy: sends.map(({ n }) =>
      [...messages.values()].filter((message) => (message.n ?? message.stubOf) === n),
    ),
  };
}

/** A stub stands for a send that was refused, or found to be a repeat, only as it left the intake. It has no entity. */
function withoutStubs({ arrivals, stream, sends }) {
  const isStubbing = ({ event, entity }) =>
    event === 'invalidate' || (event === 'supersede' && entity === undefined);
  const stubs = new Set(stream.filter(isStubbing).map(({ id }) => id));
  const asStub = (arrival) => ({
    ...arrival,
    n: undefined,
    isStub: true,
    stubOf: arrival.n ?? sends.find(({ id }) => id === arrival.id)?.n,
  });
  return new Map([...arrivals].map(([id, arrival]) => [id, stubs.has(id) ? asStub(arrival) : arrival]));
}

/** A request was decided between the tick `decided` and the tick `decidedBy`. */
function withSending(request, messages) {
  const { id, attempt, tenure, began } = request;
  const sending = messages
    .get(id)
    ?.path.find((each) => each.to === 'sending' && each.attempt === attempt && each.tenure === tenure);
  const isEarly = !sending || began < sending.landed;
  return {
    ...request,
    sending,
    isEarly,
    decided: Math.min(sending?.lastSealed ?? 0, began),
    decidedBy: began,
  };
}
