import type { IncomingMessage, ServerResponse } from 'node:http';
import { LastwordError } from '../model/errors.js';
import type { Answer } from '../server/answer.js';
import { refusal } from '../server/soap-in.js';
import { soapVersionIn } from '../server/soap-sender.js';
import { isUnavailable } from '../store/inbox.js';
import type { Clock } from '../time/clock.js';
import { HeldResponse } from './held-response.js';
import { type Guard, identify, type WrapOptions } from './identify.js';
import { peekBody } from './peek-body.js';
import { record } from './recording.js';
import { INTERRUPTED } from './runner.js';
import {
  isSuccess,
  NOT_SAVED,
  notCommitted,
  replayOf,
  type SavedResponse,
  toSaved,
} from './saved-response.js';

type Request = IncomingMessage & { originalUrl?: string; body?: unknown };

function isEnvelopeLost({ readableEnded, body, headers }: Request): boolean {
  const isText = typeof body === 'string' || body instanceof Uint8Array;
  return readableEnded && !isText && soapVersionIn(headers) !== undefined;
}

/** Lets `proceed` answer the request, unless it has been answered before. Rejects only with what `proceed` throws. */
export async function guardNode<Req extends Request>(
  guard: Guard,
  clock: Clock,
  options: WrapOptions<Req>,
  request: Req,
  response: ServerResponse,
  proceed: () => unknown,
): Promise<void> {
  let handling: Promise<unknown> | undefined;
  let held: HeldResponse | undefined;
  /** The handler has ended a response that claims no effect, and so is true whatever becomes of the commit. */
  let hasDeclined = false;
  const handle = () => {
    handling = Promise.resolve().then(proceed);
    return handling;
  };
  const answer = ({ status, headers, body }: Answer): void => {
    request.resume();
    response.writeHead(status, headers).end(body);
  };
  // Express's parsers skip the body of a sender that has gone, and the route would then refuse a good request.
  const isBodyLost = () => request.socket?.readable === false && !request.readableEnded;

  async function effect(): Promise<SavedResponse> {
    if (isBodyLost()) throw NOT_SAVED;
    if (guard.isTransactional) held = new HeldResponse(response);
    const { status, headers, bytes, isAfterHangUp } = await record(response, handle, clock);
    hasDeclined = !isSuccess(status);
    const result = status >= 400 && isBodyLost() ? undefined : toSaved(status, headers, bytes);
    if (result) return result;
    // Express turns a throw into a 500, and after a hang-up the throw may come from writing the response.
    throw isAfterHangUp && status === 500 ? INTERRUPTED : NOT_SAVED;
  }

  try {
    const incoming = {
      method: request.method ?? '',
      target: request.originalUrl ?? request.url ?? '',
      header: (name: string) => request.headers[name]?.toString(),
      isEnvelopeLost: isEnvelopeLost(request),
      body: await peekBody(request),
    };
    const identity = await identify(incoming, request, options);
    const saved = await (identity ? guard.run(request, identity, effect) : handle());
    if (!handling) answer(replayOf(saved));
    held?.release();
  } catch (error) {
    const failure = guard.isTransactional && !hasDeclined && isUnavailable(error) && notCommitted(error);
    if (hasDeclined) held?.release();
    else if (failure) held?.replace(failure);
    else held?.discard();
    // Once the handler has started, no refusal may be mixed into its response.
    if (!handling && error instanceof LastwordError) answer(failure || refusal(error, request.headers));
    else if (error !== NOT_SAVED && error !== INTERRUPTED && !(error instanceof LastwordError)) throw error;
  }
  await handling;
}
