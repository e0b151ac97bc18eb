import { limits } from '../../model/limits.js';
import type { Reply } from '../../model/reply.js';
import type { Work } from '../../model/work.js';
import { outlineInSteps } from '../../xml/outline.js';
import { ENOUGH, scanXmlInSteps } from '../../xml/scan.js';
import type { Outcome } from '../transport.js';
import { type Reading, unreadable } from './reading.js';

// SAP's enterprise services report a business error in a normal reply, in a `Log` of one standard shape.

/** The severities for error and abort. Lower severities are information and warning. */
const ERROR_SEVERITIES = ['3', '4'];
/** Values of `BusinessDocumentProcessingResultCode`. */
const [PARTLY_SUCCESSFUL, FAILED] = ['4', '5'];
/** A quick test that spares most replies a second scan. */
const MAY_HAVE_ERROR = /SeverityCode(?:\s[^<>]*)?>\s*(?:[34]|<!|&#)/;
/** The depth of the payload in an envelope. */
const PAYLOAD_DEPTH = 3;
const MAX_ITEMS = 100;

interface LogSummary {
  hasError: boolean;
  /** The log items that have an error's severity. */
  errors: { TypeID?: string; SeverityCode?: string; Note?: string }[];
  /** The result code of the request as a whole. */
  resultCode?: string;
  /** The reply has a bulk item whose own log reports no error. */
  confirmsItem: boolean;
  /** The payload's own log has been read to its end. */
  hasLog: boolean;
}

/**
 * The failure that a result's log reports, if any. `request` is the XML that the result answers, if it is
 * available.
 */
export function* sapVerdict(
  reading: Reading,
  request?: string,
  isOverLimit = false,
): Work<Outcome | undefined> {
  if (reading.kind !== 'result') return undefined;
  const { reply } = reading;
  // The reply broke off before the size limit, so a retry may get all of it.
  if (reply.truncated && !isOverLimit) return withoutLog(reply);
  if (!reply.truncated && !MAY_HAVE_ERROR.test(reading.xml)) return undefined;
  const { hasError, errors, resultCode, confirmsItem, hasLog } = yield* readLogs(
    reading.xml,
    reply.truncated,
  );
  if (!hasError) return reply.truncated && !hasLog ? withoutLog(reply) : undefined;

  // A redrive under a new key would make SAP apply items again, so any doubt counts as partly applied.
  const isInDoubt = confirmsItem || reply.truncated || resultCode === PARTLY_SUCCESSFUL;
  const partlyApplied =
    resultCode !== FAILED && (isInDoubt || request === undefined || (yield* mayBeBulk(request)));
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

const withoutLog = (reply: Reply): Outcome => unreadable(reply, "it was cut short, and SAP's log comes last");

const distinct = (values: (string | undefined)[]): string[] => [
  ...new Set(values.filter((value): value is string => Boolean(value))),
];

/**
 * Reads the payload's own log, and those of its items in a bulk reply. A `Log` that lies deeper is the service's
 * data.
 */
function* readLogs(xml: string, isCutShort: boolean): Work<LogSummary> {
  const summary: LogSummary = { hasError: false, errors: [], confirmsItem: false, hasLog: false };
  const path: string[] = [];
  let text = '';
  let logItem: Record<string, string> = {};
  let hasItemFailed = false;

  function closeInLog(field: string, value: string, isOverall: boolean): void {
    const isError = ERROR_SEVERITIES.includes(value);
    if (isError && (field === 'MaximumLogItemSeverityCode' || field === 'Item/SeverityCode'))
      summary.hasError = hasItemFailed = true;
    if (field === 'BusinessDocumentProcessingResultCode' && isOverall) summary.resultCode = value;
    if (field.startsWith('Item/')) logItem[field.slice('Item/'.length)] = value;
    if (field !== 'Item') return;
    // An item that gives no severity counts as an error.
    if (ERROR_SEVERITIES.includes(logItem.SeverityCode ?? '3') && summary.errors.length < MAX_ITEMS)
      summary.errors.push(logItem);
    logItem = {};
  }

  const scan = scanXmlInSteps(xml, 'reply', {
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
      summary.confirmsItem ||= !hasItemFailed && local !== 'Log' && !local.endsWith('MessageHeader');
      summary.hasLog ||= local === 'Log';
      hasItemFailed = false;
    },
  });
  try {
    yield* scan;
  } catch (error) {
    if (!isCutShort) throw error;
  }
  return summary;
}

/** Whether the request's payload has several children besides its header, or anything in it repeats. */
function* mayBeBulk(request: string): Work<boolean> {
  const { version, payload } = yield* outlineInSteps(request);
  const itemDepth = version ? PAYLOAD_DEPTH + 1 : 2;
  /** At each depth, the names that the open element's children have had. */
  const siblings: Set<string>[] = [];
  let isBulk = false;
  yield* scanXmlInSteps(request, 'any', {
    open({ local }, depth, end) {
      if (depth < itemDepth || end <= (payload?.inside ?? 0)) return;
      siblings.length = depth + 1;
      if (depth === itemDepth && local.endsWith('MessageHeader')) return;
      const names = siblings[depth] ?? new Set();
      isBulk = depth === itemDepth ? names.size > 0 : names.has(local);
      if (isBulk) throw ENOUGH;
      siblings[depth] = names.add(local);
    },
  });
  return isBulk;
}
