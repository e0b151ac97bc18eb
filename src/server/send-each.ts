import { LastwordError } from '../model/errors.js';
import { withoutTraceHeaders } from '../model/trace-context.js';
import type { SendOutcome } from '../model/wire.js';
import { toProblem } from './answer.js';
import type { Item } from './batch.js';
import type { Context } from './context.js';
import { forwardedHeaders } from './receive.js';
import { redactError } from './sender.js';

/** Sends the messages in order, and gives each the receipt or the problem that a request of its own would have had. */
export async function sendEach(
  { broker, request, sender, listeners }: Context,
  items: (Item | Error)[],
): Promise<SendOutcome[]> {
  const refuse = (error: unknown): SendOutcome => {
    if (!(error instanceof LastwordError)) listeners.report(error);
    return { error: toProblem(sender ? redactError(error, listeners) : error) };
  };
  // The messages may be several callers', so the request's trace is not theirs.
  const shared = withoutTraceHeaders(forwardedHeaders(request.headers) ?? {});
  const hasShared = Object.keys(shared).length > 0;
  const outcomes: (SendOutcome | Promise<SendOutcome>)[] = [];
  for (const item of items) {
    try {
      if (item instanceof Error) throw item;
      if (hasShared) item.headers = { ...shared, ...item.headers };
      const { destination, body, ...options } = sender ? await sender.claimOne(item.destination, item) : item;
      outcomes.push(broker.send(destination, body, options).catch(refuse));
    } catch (error) {
      outcomes.push(refuse(error));
    }
  }
  return Promise.all(outcomes);
}
