import { LastwordError } from '../model/errors.js';
import { checkBodySize } from '../model/payload.js';
import type { Answer } from '../server/answer.js';
import { refusal } from '../server/soap-in.js';
import { isUnavailable } from '../store/inbox.js';
import { type Guard, identify, type WrapOptions } from './identify.js';
import { isSuccess, NOT_SAVED, notCommitted, replayOf, toSaved } from './saved-response.js';

/** Lets `proceed` answer the request, unless it has been answered before. */
export async function guardFetch(
  guard: Guard,
  options: WrapOptions<Request>,
  request: Request,
  proceed: () => Response | Promise<Response>,
): Promise<Response> {
  let proceeded = false;
  let response: Response | undefined;
  try {
    const { pathname, search } = new URL(request.url);
    const header = (name: string) => request.headers.get(name) ?? undefined;
    const incoming = {
      method: request.method,
      target: pathname + search,
      header,
      body: await peekBody(request),
    };
    const identity = await identify(incoming, request, options);
    // Not awaited, so that what the handler throws is not taken for a refusal.
    if (!identity) return Promise.resolve().then(proceed);
    const saved = await guard.run(request, identity, async () => {
      proceeded = true;
      response = await proceed();
      const bytes = Buffer.from(await response.clone().arrayBuffer());
      const result = toSaved(response.status, response.headers, bytes);
      if (!result) throw NOT_SAVED;
      return result;
    });
    return response ?? respond(replayOf(saved));
  } catch (error) {
    const hasDeclined = response && !isSuccess(response.status);
    if (guard.isTransactional && !hasDeclined) {
      if (isUnavailable(error)) return respond(notCommitted(error));
      if (proceeded) throw error;
    }
    if (response && (error === NOT_SAVED || error instanceof LastwordError)) return response;
    if (proceeded || !(error instanceof LastwordError)) throw error;
    return respond(refusal(error, Object.fromEntries(request.headers)));
  }
}

async function peekBody(request: Request): Promise<Uint8Array> {
  const chunks: Uint8Array[] = [];
  let size = 0;
  // Cancelling the clone's stream would not resolve until the original was cancelled too.
  for await (const chunk of request.clone().body?.values({ preventCancel: true }) ?? []) {
    size += chunk.length;
    checkBodySize(size);
    chunks.push(chunk);
  }
  return Buffer.concat(chunks);
}

function respond({ status, headers, body }: Answer): Response {
  return new Response(body.length > 0 ? body : null, { status, headers });
}
