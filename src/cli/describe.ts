import { explain, readFailure } from '../model/explain.js';
import { shownHeaders } from '../model/headers.js';
import type { Attempt, Callback, Receipt, Transition } from '../model/message.js';
import { nextDate } from '../model/notes.js';
import { excerpt, readableText } from '../model/text.js';
import type { Wait } from '../model/wait.js';
import { fromWireBytes, type WireBytes, type WireMessage } from '../model/wire.js';
import { fromNow, printable, span } from '../model/words.js';
import { type Cell, table } from './table.js';
import { block, coloured, dim, stateChange, timestamp } from './terminal.js';

const SHOWN_LENGTH = 2000;

export function describeReceipt({
  id,
  state,
  duplicate,
  destination,
}: Receipt & { destination?: string }): string {
  const subscriber = destination === undefined ? '' : `  ${printable(destination)}`;
  return `${id}  ${coloured(state)}${subscriber}${duplicate ? '  (duplicate)' : ''}`;
}

export function describeTransition(transition: Transition): string {
  const { seq, at, id, destination, entity, version, from, to, reason } = transition;
  const about = [destination, entity, version && `v${version}`].filter(Boolean).join(' ');
  const when = dim(`${String(seq).padStart(7)}  ${timestamp(at)}`);
  return [when, stateChange(from, to), id, printable(about), reason && printable(reason)]
    .filter(Boolean)
    .join('  ');
}

export function describeMessage(message: WireMessage, waits: Wait[]): string {
  const { entity, state, fault, expiresAt, body, reply } = message;
  const facts = {
    Message: message.id,
    Destination: message.destination,
    Topic: message.topic,
    Entity: entity && `${entity}${message.partial ? ' (partial)' : ''}`,
    Version: message.version,
    State: state,
    Why: (waits.length > 0 || fault) && explain(message, waits, Date.now()),
    Fault: fault && `${fault.kind}: ${fault.reason}`,
    'Sent with': fault?.kind === 'refused' ? JSON.stringify(fault.detail) : undefined,
    'Superseded by': message.supersededBy,
    Expires: expiresAt && timestamp(expiresAt),
    'Wire key': message.key,
    'Relates to': message.relatesTo,
    'Replay of': message.replayOf,
    Trace: message.traceId,
    'Idempotency key': message.idempotencyKey,
  };
  const lines = Object.entries(facts)
    .filter(([, value]) => value)
    .map(
      ([name, value]) =>
        `${dim(name.padEnd(16))}${name === 'State' ? coloured(state) : printable(String(value))}`,
    );
  return [
    lines.join('\n'),
    table(['TIME', 'EVENT', 'OUTCOME', 'TOOK', 'DETAIL'], timeline(message)),
    content(`Body (${body.contentType})`, body, { ...message.headers, 'content-type': body.contentType }),
    reply && content(`Reply (status ${reply.status})`, reply, reply.headers),
  ]
    .filter(Boolean)
    .join('\n\n');
}

function timeline(message: WireMessage): Cell[][] {
  const { acceptedAt, updatedAt, state, attempts, callbacks = [] } = message;
  const rows: Cell[][] = [
    [timestamp(acceptedAt), 'accepted'],
    ...attempts.map(attemptRow),
    ...callbacks.map(callbackRow),
  ];
  rows.sort(([a], [b]) => String(a).localeCompare(String(b)));
  const next = nextDate(message, Date.now());
  if (next) rows.push([timestamp(next.at), next.event, '', '', fromNow(next.at - Date.now())]);
  else if (state !== 'pending' && state !== 'sending') rows.push([timestamp(updatedAt), state]);
  return rows;
}

function callbackRow({ at, outcome, applied, code }: Callback): Cell[] {
  const detail = [code, !applied && 'came after it had settled'].filter(Boolean).join(': ');
  return [timestamp(at), 'callback', outcome, '', detail];
}

function attemptRow(attempt: Attempt): Cell[] {
  const { number, startedAt, outcome = 'under way', durationMs, status, batch } = attempt;
  const { codes, text } = readFailure(attempt);
  const cause = [codes.join(' / ') || (status !== undefined && `HTTP ${status}`), text];
  const detail = excerpt(cause.filter(Boolean).join(': ').replace(/\s+/g, ' '), 120);
  const took = durationMs === undefined ? '' : span(durationMs);
  const event = `attempt ${number}${batch ? `, in a batch of ${batch.size}` : ''}`;
  return [timestamp(startedAt), event, outcome, took, detail];
}

function content(title: string, wire: WireBytes, headers: Record<string, string>): string {
  const { 'content-type': contentType, ...others } = headers;
  const lines = shownHeaders(others).map((header) => `\n${dim(printable(header.join(': ')))}`);
  const bytes = fromWireBytes(wire);
  // No character takes more than four bytes.
  const text = readableText(bytes, contentType, 4 * (SHOWN_LENGTH + 1));
  const shown = text === undefined ? '(not text)' : excerpt(text, SHOWN_LENGTH);
  return `${dim(`${printable(title)}, ${bytes.length} bytes`)}${lines.join('')}${shown && `\n${block(shown)}`}`;
}
