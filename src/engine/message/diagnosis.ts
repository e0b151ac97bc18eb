import type { Outcome } from '../../transports/transport.js';
import { localOf } from '../../xml/namespaces.js';

/** What an attempt shows about the receiver, as opposed to what becomes of its message. */
export type Diagnosis =
  /** It took the message. */
  | 'took'
  /** It works, and said no to this message. */
  | 'declined'
  /** It works, and asked to be given this message later. */
  | 'deferred'
  /** It answered with an error, such as a 500 or a handler's throw. That may be about the message or about itself. */
  | 'erred'
  /** It answered 403 or 404, which is a rejection, unless every message gets it. */
  | 'denied'
  /** No answer came from it. A message can cause that too, by being too large or too slow. */
  | 'unreachable'
  /** It is throttling, or refusing the credentials. That is never about the message. */
  | 'unwilling';

/** Statuses in which a gateway, or the server's front end, says that the service did not answer. */
const isGatewayStatus = (status: number): boolean => status === 408 || status === 499 || status >= 502;

/** A 401 or a 407, or what WS-Security has in their place. An outcome that `classify` decided has no `basis`, and never counts. */
export function refusesCredentials({ basis, reply, code = '', subcodes = [] }: Outcome): boolean {
  if (basis === undefined) return false;
  if (reply?.status === 401 || reply?.status === 407 || code === 'HTTP 407') return true;
  return basis === 'fault' && [code, ...subcodes].some((each) => localOf(each) === 'FailedAuthentication');
}

interface Circumstances {
  /** The retry policy's reading of the outcome. */
  kind: Outcome['kind'];
  hasLeft: boolean;
  isHandler: boolean;
}

/** `undefined` for a request that could not even be made, which says nothing of the receiver. */
export function diagnose(
  outcome: Outcome,
  { kind, hasLeft, isHandler }: Circumstances,
): Diagnosis | undefined {
  const { basis, reply, code, retryInMs, sideReply } = outcome;
  if (kind === 'success') return 'took';
  if (retryInMs !== undefined) return 'deferred';
  if (refusesCredentials(outcome) || reply?.status === 429 || sideReply) return 'unwilling';
  if (kind === 'rejected') {
    if (!hasLeft) return undefined;
    return basis && (reply?.status === 403 || reply?.status === 404) ? 'denied' : 'declined';
  }
  if (reply) return isGatewayStatus(reply.status) ? 'unreachable' : 'erred';
  return isHandler && code !== 'timeout' ? 'erred' : 'unreachable';
}
