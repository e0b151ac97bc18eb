import { limits } from '../../model/limits.js';
import type { Work } from '../../model/work.js';
import { outlineInSteps } from '../../xml/outline.js';
import { ENOUGH, scanXmlInSteps } from '../../xml/scan.js';
import type { Outcome } from '../transport.js';
import { type Reading, unreadable } from './reading.js';

// SAP's enterprise services report a business error in a normal reply, in a `Log` of one standard shape.

/** Error and abort. Below them are information and warning. */
const ERROR_SEVERITIES = ['3', '4'];
/** Values of `BusinessDocumentProcessingResultCode`. */
const [PARTLY_SUCCESSFUL, FAILED] = ['4', '5'];
/** Spares most replies a second pass. */
const MAY_HAVE_ERROR = /SeverityCode(?:\s[^<>]*)?>\s*(?:[34]|<!|&#)/;
/** The depth of the payload in an envelope. */
const PAYLOAD_DEPTH = 3;
const MAX_ITEMS = 100;

interface Findings {
  hasError: boolean;
  /** The log items that have an error's severity. */
  errors: { TypeID?: string; SeverityCode?: string; Note?: string }[];
  /** Of the request as a whole. */
  resultCode?: string;
  /** The reply has an item with no error in a log of its own. */
  confirmsItem: boolean;
}

/** What a result's log has against its success, if anything. `request` is the XML that it answers, if at hand. */
export function* sapVerdict(reading: Reading, request?: string): Work<Outcome | undefined> {
  if (reading.kind !== 'result') return undefined;
  const { reply } = reading;
  // One that is over the limit would be so again, and is left a success.
  if (reply.truncated && reply.bytes.length < limits.replyBytes)
    return unreadable(reply, "it was cut short, and SAP's log comes last");
  if (reply.truncated || !MAY_HAVE_ERROR.test(reading.xml)) return undefined;
  const { hasError, errors, resultCode, confirmsItem } = yield* readLogs(reading.xml);
  if (!hasError) return undefined;

  const partlyApplied =
    resultCode === PARTLY_SUCCESSFUL ||
    (resultCode !== FAILED && (confirmsItem || (request !== undefined && (yield* isBulk(request)))));
  const notes = distinct(errors.map(({ Note }) => Note));
  return {
    kind: 'rejected',
    reply,
    code: partlyApplied ? 'sap_log_partial' : 'sap_log',
    subcodes: distinct(errors.map(({ TypeID }) => TypeID)),
    reason: notes.join('; ') || "SAP's log reports an error, and has no note on it.",
    partlyApplied,
  };
}

const distinct = (values: (string | undefined)[]): string[] => [
  ...new Set(values.filter((value): value is string => Boolean(value))),
];

/** Reads the payload's own log, and those of its items in a bulk reply. A deeper one is the service's data. */
function* readLogs(xml: string): Work<Findings> {
  const findings: Findings = { hasError: false, errors: [], confirmsItem: false };
  const path: string[] = [];
  let text = '';
  let logItem: Record<string, string> = {};
  let hasItemFailed = false;

  function closeInLog(field: string, value: string, isOverall: boolean): void {
    const isError = ERROR_SEVERITIES.includes(value);
    if (isError && (field === 'MaximumLogItemSeverityCode' || field === 'Item/SeverityCode'))
      findings.hasError = hasItemFailed = true;
    if (field === 'BusinessDocumentProcessingResultCode' && isOverall) findings.resultCode = value;
    if (field.startsWith('Item/')) logItem[field.slice('Item/'.length)] = value;
    if (field !== 'Item') return;
    if (ERROR_SEVERITIES.includes(logItem.SeverityCode ?? '3') && findings.errors.length < MAX_ITEMS)
      findings.errors.push(logItem);
    logItem = {};
  }

  yield* scanXmlInSteps(xml, 'reply', {
    open({ local }) {
      path.push(local);
      text = '';
    },
    text(content) {
      if (text.length < limits.faultReasonLength) text += content;
    },
    close(depth) {
      const isInPayload = path[1] === 'Body' && depth > PAYLOAD_DEPTH;
      const log = [PAYLOAD_DEPTH, PAYLOAD_DEPTH + 1].find((index) => path[index] === 'Log');
      if (isInPayload && log !== undefined && depth <= log + 3)
        closeInLog(path.slice(log + 1).join('/'), text.trim(), log === PAYLOAD_DEPTH);
      const local = path.pop() as string;
      if (!isInPayload || depth !== PAYLOAD_DEPTH + 1) return;
      findings.confirmsItem ||= !hasItemFailed && local !== 'Log' && !local.endsWith('MessageHeader');
      hasItemFailed = false;
    },
  });
  return findings;
}

/** Whether a child of the request's payload repeats. */
function* isBulk(request: string): Work<boolean> {
  const { version, payload } = yield* outlineInSteps(request);
  const itemDepth = version ? PAYLOAD_DEPTH + 1 : 2;
  let previous: string | undefined;
  let repeats = false;
  yield* scanXmlInSteps(request, 'any', {
    open({ local }, depth, end) {
      if (depth !== itemDepth || end <= (payload?.inside ?? 0)) return;
      repeats = local === previous;
      if (repeats) throw ENOUGH;
      previous = local;
    },
  });
  return repeats;
}
