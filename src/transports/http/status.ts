import type { Reply } from '../../model/reply.js';
import { decodeText } from '../../model/text.js';
import type { Outcome } from '../transport.js';

/** The receiver turned the request away, or a gateway never reached it (Cloudflare's 521, 523, 525, 526 and 530). */
const NOT_APPLIED = new Set([408, 425, 429, 503, 521, 523, 525, 526, 529, 530]);
/** A gateway gave up, which says nothing of the server behind it. Cloudflare's 522 can come after the request left. */
const GATEWAY_GAVE_UP = new Set([499, 502, 504, 520, 522, 524, 527, 598, 599]);
/** The server has taken the request, and points at its result or its progress. */
const SEE_OTHER = 303;
/** Gateways and timeout middleware also use these for a request that they have stopped waiting for. */
const MAY_BE_TIMEOUT = new Set([408, 500, 503]);
/** A deliberate refusal is quick, so a status that takes this long may be a timeout. */
const SLOW_MS = 1000;
/** Envoy's 503 for a connection that broke after it was made. Its other reasons are about connecting. */
const ENVOY_RESET =
  /^upstream connect error.*reset reason: (connection termination|(remote|local) reset|protocol error)/;
const ENVOY_START = 'upstream connect error';
const ENVOY_BYTES = 256;

/** What a reply's status says of the request. `waitedMs` is how long that status took to come. */
export function outcomeOfStatus(reply: Reply, waitedMs: number): Outcome {
  const { status } = reply;
  // The success is provisional, since the body may be only a job's id. An expected callback is still awaited.
  if (status < 300) return { kind: 'success', reply, provisional: true };
  const mayBeRunning = leavesWorkRunning(reply, waitedMs);
  const kind =
    mayBeRunning || status === 500 ? 'unknown' : NOT_APPLIED.has(status) ? 'transient' : 'rejected';
  const note = status < 400 ? ', and redirects are not followed' : '';
  const reason = `The receiver answered HTTP ${status}${note}.`;
  return { kind, basis: 'status', reply, code: `HTTP ${status}`, reason, mayBeRunning };
}

function leavesWorkRunning(reply: Reply, waitedMs: number): boolean {
  const { status, headers } = reply;
  if (GATEWAY_GAVE_UP.has(status) || status === SEE_OTHER) return true;
  if (status === 503 && mayBeEnvoyReset(reply)) return true;
  // Retry-After marks a 503 as a deliberate refusal, except from Varnish, which puts it on its timeouts too.
  const isDeliberate = status === 503 && 'retry-after' in headers && !('x-varnish' in headers);
  return MAY_BE_TIMEOUT.has(status) && waitedMs >= SLOW_MS && !isDeliberate;
}

function mayBeEnvoyReset({ bytes, truncated }: Reply): boolean {
  const text = decodeText(bytes.subarray(0, ENVOY_BYTES));
  // A low `maxReplyBytes` may have cut off Envoy's reason.
  if (truncated && bytes.length < ENVOY_BYTES)
    return ENVOY_START.startsWith(text.slice(0, ENVOY_START.length));
  return ENVOY_RESET.test(text);
}
