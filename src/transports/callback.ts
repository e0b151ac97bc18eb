import { selectInJson } from '../input/json.js';
import { LastwordError } from '../model/errors.js';
import { DETAIL_TOO_LONG } from '../model/message.js';
import { syntaxOf } from '../model/payload.js';
import { Reply } from '../model/reply.js';
import { decodeTextInSteps } from '../model/text.js';
import type { Work } from '../model/work.js';
import { addressingHeader, isSecurity, normaliseId } from '../xml/envelope-id.js';
import { ADDRESSING, isAddressing } from '../xml/namespaces.js';
import type { Envelope, Outline } from '../xml/outline.js';
import type { Destination } from './destination.js';
import { applyClassify } from './http/classify.js';
import { withoutHeaders } from './soap/admit.js';
import { FAULT_LENGTH } from './soap/fault.js';
import { faultOutcome, read } from './soap/reading.js';
import { sapVerdict } from './soap/sap-log.js';
import type { Outcome } from './transport.js';

const FAULT_ACTIONS = [
  `${ADDRESSING['1.0']}/fault`,
  `${ADDRESSING['1.0']}/soap/fault`,
  `${ADDRESSING['2004/08']}/fault`,
];
/** Only the end of the URI is matched, since Oracle's manuals disagree on its host. */
const ORACLE_FAULT_ACTION = '/oracleas/schema/oracle-fault-11_0/Fault';
/** The fields in which a failure report may give its reason, the likeliest first. */
const REASON_FIELDS = ['reason', 'detail', 'message', 'error', 'title'];
/** A fault's detail is stored as JSON, and `JSON.parse` accepts depths that `JSON.stringify` cannot write. */
const DETAIL_DEPTH = 100;

export interface IncomingCallback {
  /** The request, as a reply with status 200. */
  reply: Reply;
  /** The callback's URL marked it as a failure. */
  rejected: boolean;
}

interface Rules extends Pick<Destination<never>, 'callback' | 'requiresXml'> {
  readsSapLog?: boolean;
}

/** Reads a callback for the message with this wire key. Throws if it is unreadable, or about another message. */
export function* readCallback(incoming: IncomingCallback, key: string, destination: Rules): Work<Outcome> {
  const outcome = (yield* readSoap(incoming, key, destination)) ?? (yield* readPlain(incoming));
  const verdict = applyClassify(outcome, outcome.reply as Reply, destination.callback?.classify);
  if ((verdict.kind === 'success' && !verdict.provisional) || verdict.kind === 'rejected') return verdict;
  // The callback's sender may try again. If it does not, the message's callback deadline applies.
  throw new LastwordError(
    'invalid_request',
    `The callback settles nothing. ${verdict.reason ?? 'It was classified as accepted.'}`,
  );
}

function* readSoap(
  { reply: received, rejected }: IncomingCallback,
  key: string,
  destination: Rules,
): Work<Outcome | undefined> {
  const isExpected = destination.requiresXml === true;
  if (!isExpected && syntaxOf(yield* textOf(received)) !== 'xml') return undefined;
  const reading = yield* read(received);
  if (reading.kind === 'unreadable' && isExpected) {
    throw new LastwordError('invalid_body', `The callback is no SOAP message: ${reading.problem}.`);
  }
  if (reading.kind === 'empty' || reading.kind === 'unreadable') return undefined;

  checkRelation(reading.outline, key);
  const reply = yield* withoutSecurity(reading.reply, reading);
  if (reading.kind === 'fault') return yield* faultOutcome({ reply, xml: reading.xml });
  const action = addressingHeader(reading.outline, 'Action') ?? '';
  const isFault =
    [...FAULT_ACTIONS, ...(destination.callback?.faultActions ?? [])].includes(action) ||
    action.endsWith(ORACLE_FAULT_ACTION);
  if (!isFault) {
    const logged = destination.readsSapLog ? yield* sapVerdict({ ...reading, reply }) : undefined;
    return logged ?? (yield* readPlain({ reply, rejected }));
  }
  return {
    kind: 'rejected',
    reply,
    code: action,
    reason: `The callback has the fault action ${action}.`,
    detail: reading.xml.length > FAULT_LENGTH ? DETAIL_TOO_LONG : reply.payload(),
  };
}

/**
 * Refuses a callback that relates to another message. A fault may have no `RelatesTo`, and a callback may have
 * several.
 */
function checkRelation({ header }: Outline, key: string): void {
  const relations = header?.children.filter((each) => isAddressing(each) && each.local === 'RelatesTo') ?? [];
  if (relations.length === 0 || relations.some(({ text }) => normaliseId(text.trim()) === key)) return;
  throw new LastwordError(
    'invalid_request',
    "The callback's RelatesTo is not the MessageID that was sent with this address.",
  );
}

function* withoutSecurity(reply: Reply, { xml, outline }: Envelope): Work<Reply> {
  const given = {
    bytes: reply.bytes,
    contentType: reply.headers['content-type'] ?? 'text/xml',
    format: 'document',
  } as const;
  const { bytes, contentType } = yield* withoutHeaders(given, xml, outline, isSecurity);
  return new Reply(
    reply.status,
    { ...reply.headers, 'content-type': contentType },
    bytes,
    false,
    reply.attachments,
  );
}

function* readPlain({ reply, rejected }: IncomingCallback): Work<Outcome> {
  if (!rejected && !/^application\/problem\+/i.test(reply.headers['content-type'] ?? ''))
    return { kind: 'success', reply };
  const text = yield* textOf(reply);
  const isLong = text.length > FAULT_LENGTH;
  const fields = isLong ? yield* codeAndReasonIn(text) : parsed(text);
  const detail = isLong && fields ? DETAIL_TOO_LONG : fields;
  const textField = (...names: string[]) =>
    names.map((name) => Object(fields)[name]).find((value) => typeof value === 'string');
  const reason = textField(...REASON_FIELDS) ?? (text.trim() || 'The callback reported a failure.');
  return { kind: 'rejected', reply, code: textField('code'), reason, detail };
}

const textOf = ({ bytes, headers }: Reply): Work<string> => decodeTextInSteps(bytes, headers['content-type']);

/** The code and the reason, from JSON that is too long to be kept whole. */
function* codeAndReasonIn(text: string): Work<object | undefined> {
  const names = ['code', ...REASON_FIELDS];
  try {
    const matches = yield* selectInJson(
      text,
      names.map((name) => [name]),
      true,
    );
    return Object.fromEntries(names.map((name, index) => [name, matches[index]?.[0]]));
  } catch {
    return undefined;
  }
}

function parsed(text: string): unknown {
  try {
    const value = JSON.parse(text);
    return isWithin(DETAIL_DEPTH, value) ? value : undefined;
  } catch {
    return undefined;
  }
}

function isWithin(depth: number, value: unknown): boolean {
  if (typeof value !== 'object' || value === null) return true;
  return depth > 0 && Object.values(value).every((each) => isWithin(depth - 1, each));
}
