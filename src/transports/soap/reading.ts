import { quote } from '../../model/errors.js';
import { asClause } from '../../model/payload.js';
import type { Reply } from '../../model/reply.js';
import { decodeTextInSteps } from '../../model/text.js';
import type { Work } from '../../model/work.js';
import { SOAP } from '../../xml/namespaces.js';
import { type Outline, outlineInSteps } from '../../xml/outline.js';
import { scanXmlInSteps, UNDECLARED } from '../../xml/scan.js';
import { outcomeOfStatus } from '../http/status.js';
import type { Outcome } from '../transport.js';
import { readFault } from './fault.js';
import { unpack } from './multipart.js';

/** What a SOAP message turned out to hold. */
export type Reading =
  | { kind: 'empty'; reply: Reply }
  | { kind: 'unreadable'; reply: Reply; problem: string }
  /** `xml` is the reply's text, and `outline` holds offsets into that text. */
  | { kind: 'result' | 'fault'; reply: Reply; xml: string; outline: Outline };

/**
 * The namespaces in which services put a Fault, rightly or not. A `Fault` in the service's own namespace is a
 * result.
 */
const FAULT_NAMESPACES = [...Object.values(SOAP), UNDECLARED, ''];

export function* read(received: Reply): Work<Reading> {
  let reply = received;
  try {
    reply = unpack(received);
    const text = yield* decodeTextInSteps(reply.bytes, reply.headers['content-type']);
    if (/^[\s\0- ]*$/.test(text)) {
      // A truncated 200 is not taken as empty, since the lost body may have been a fault.
      const isLost = reply.truncated && reply.status === 200;
      return isLost ? { kind: 'unreadable', reply, problem: 'it was cut short' } : { kind: 'empty', reply };
    }
    if (/^\s*<(!doctype )?html\b/i.test(text))
      return { kind: 'unreadable', reply, problem: 'it is an HTML page' };
    const found = yield* outlineInSteps(text, 'reply');
    const { root, payload, version } = found;
    if (!version)
      return {
        kind: 'unreadable',
        reply,
        problem: `its root is <${root.name.slice(0, 80)}> in the namespace ${quote(root.uri)}, not a SOAP envelope`,
      };
    if (!reply.truncated) yield* scanXmlInSteps(text, 'reply', {});
    // Only faults belong in the envelope's namespace, so there any name that ends in `Fault` counts.
    const isFault =
      payload?.local.endsWith('Fault') &&
      (payload.uri === root.uri || (payload.local === 'Fault' && FAULT_NAMESPACES.includes(payload.uri)));
    return { kind: isFault ? 'fault' : 'result', reply, xml: text, outline: found };
  } catch (error) {
    return { kind: 'unreadable', reply, problem: asClause(error) };
  }
}

export function* faultOutcome({ reply, xml }: { reply: Reply; xml: string }): Work<Outcome> {
  const fault = reply.truncated ? { reason: 'The SOAP fault was cut short.' } : yield* readFault(xml);
  return { kind: 'rejected', basis: 'fault', reply, ...fault };
}

/** The body decides the outcome, since faults can come with a 200. The status decides only if the body says nothing. */
export function* outcomeOf(reading: Reading, oneWay: boolean | undefined, waitedMs: number): Work<Outcome> {
  const { reply } = reading;
  const byStatus = outcomeOfStatus(reply, waitedMs);
  if (reading.kind === 'fault') {
    // A busy service may word its refusal as a fault. The status says whether to retry, and the fault says why.
    if (byStatus.kind === 'transient' || reply.status === 503) {
      const { code = byStatus.code, subcodes, reason, detail } = yield* faultOutcome(reading);
      return { ...byStatus, code, subcodes, reason, detail };
    }
    // Gateways word their own timeouts as faults. A fault with a 500 is the service's, however long it took.
    if (!byStatus.mayBeRunning || reply.status === 500) return yield* faultOutcome(reading);
  }
  if (byStatus.kind !== 'success') return byStatus;
  if (reading.kind === 'result')
    return { ...byStatus, provisional: reply.status === 202 || !reading.outline.payload };
  if (reading.kind === 'empty' && (oneWay ?? reply.status !== 200)) return byStatus;

  const problem =
    reading.kind === 'unreadable'
      ? reading.problem
      : `it is empty${oneWay === undefined ? '. If the operation has no reply, set oneWay' : ''}`;
  return unreadable(reply, problem);
}

export function unreadable(reply: Reply, problem: string): Outcome {
  return {
    kind: 'unknown',
    basis: 'error',
    reply,
    code: 'unreadable_reply',
    reason: `The HTTP ${reply.status} reply is no SOAP reply: ${problem}.`,
    mayBeRunning: reply.truncated,
  };
}
