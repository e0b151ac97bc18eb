import { messagesOf, momentsOf, pairsOf } from '../../checkers/history.js';

/** A replica asks for the time again if the first answer took longer. */
const STALEST_MS = 50;

/** With one of these, a caller cannot know whether its call takes effect, or when. */
export const isInDoubt = ({ refusal }) => refusal === 'store_failed' || refusal === 'broker_closed';

/** A history of several replicas, in the shape that the checkers of one process read too. */
export function indexed(given) {
  const history = withSlack(given);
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

/**
 * A replica learns the store's time from answers that are a little old, and catches up when a quicker one comes. So a
 * wait can be short by as much as the way from the database takes.
 */
function withSlack({ stream, requests, strandings, ...rest }) {
  const slackMs = rest.disturbances.length > 0 ? STALEST_MS : rest.settings.latencyMs;
  const sooner = (ms) => (ms === undefined ? undefined : ms - slackMs);
  return {
    ...rest,
    stream: stream.map((each) => ({
      ...each,
      earliest: sooner(each.earliest),
      latest: each.latest + slackMs,
      surely: sooner(sooner(each.surely)),
    })),
    requests: requests.map((each) => ({
      ...each,
      abandonedAt: sooner(each.abandonedAt),
      endedAt: sooner(each.endedAt),
    })),
    strandings: strandings.map((each) => ({ ...each, elapsedMs: sooner(each.elapsedMs) })),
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
