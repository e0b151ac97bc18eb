import type { Attempt, Callback, Transition } from '../model/message.js';
import { excerpt, readableText } from '../model/text.js';
import { fromWireBytes, type WireBytes, type WireMessage } from '../model/wire.js';
import { fromNow, span } from '../model/words.js';
import { block, type Cell, coloured, dim, printable, stateChange, table, timestamp } from './terminal.js';

const SHOWN_LENGTH = 2000;

export function describeTransition({
  seq,
  at,
  id,
  destination,
  entity,
  version,
  from,
  to,
  reason,
}: Transition): string {
  const about = [destination, entity, version && `v${version}`].filter(Boolean).join(' ');
  const change = stateChange(from, to);
  return `${dim(`${String(seq).padStart(7)}  ${timestamp(at)}`)}  ${change}  ${id}  ${printable([about, reason].filter(Boolean).join('  '))}`;
}

export function describeMessage(message: WireMessage): string {
  const {
    id,
    destination,
    entity,
    version,
    partial,
    state,
    key,
    idempotencyKey,
    relatesTo,
    fault,
    supersededBy,
    expiresAt,
    body,
    reply,
  } = message;
  const facts = {
    Message: id,
    Destination: destination,
    Entity: entity && `${entity}${partial ? ' (partial)' : ''}`,
    Version: version,
    State: state,
    Fault: fault && `${fault.kind}: ${fault.reason}`,
    'Superseded by': supersededBy,
    Expires: expiresAt && timestamp(expiresAt),
    'Wire key': key,
    'Relates to': relatesTo,
    'Idempotency key': idempotencyKey,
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
    content(`Body (${body.contentType})`, body, body.contentType),
    reply && content(`Reply (status ${reply.status})`, reply, reply.headers['content-type']),
  ]
    .filter(Boolean)
    .join('\n\n');
}

function timeline({ acceptedAt, updatedAt, dueAt, state, attempts, callbacks = [] }: WireMessage): Cell[][] {
  const rows: Cell[][] = [
    [timestamp(acceptedAt), 'accepted'],
    ...attempts.map(attemptRow),
    ...callbacks.map(callbackRow),
  ];
  rows.sort(([a], [b]) => String(a).localeCompare(String(b)));
  if (dueAt !== undefined)
    rows.push([
      timestamp(dueAt),
      state === 'awaiting' ? 'deadline' : 'due',
      '',
      '',
      fromNow(dueAt - Date.now()),
    ]);
  else if (state !== 'pending' && state !== 'sending') rows.push([timestamp(updatedAt), state]);
  return rows;
}

function callbackRow({ at, outcome, applied, code }: Callback): Cell[] {
  return [
    timestamp(at),
    'callback',
    outcome,
    '',
    [code, !applied && 'came after it had settled'].filter(Boolean).join(': '),
  ];
}

function attemptRow({
  number,
  startedAt,
  outcome,
  durationMs,
  status,
  code,
  error,
  excerpt: reply,
}: Attempt): Cell[] {
  const cause =
    status === undefined || code?.startsWith('HTTP') === false ? [code, error] : [`HTTP ${status}`, reply];
  const detail = excerpt(cause.filter(Boolean).join(': ').replace(/\s+/g, ' '), 120);
  return [
    timestamp(startedAt),
    `attempt ${number}`,
    outcome ?? 'under way',
    durationMs === undefined ? '' : span(durationMs),
    detail,
  ];
}

function content(title: string, wire: WireBytes, contentType: string | undefined): string {
  const bytes = fromWireBytes(wire);
  // No character takes more than four bytes.
  const text = readableText(bytes, contentType, 4 * (SHOWN_LENGTH + 1));
  const shown = text === undefined ? '(not text)' : excerpt(text, SHOWN_LENGTH);
  return `${dim(`${printable(title)}, ${bytes.length} bytes`)}${shown && `\n${block(shown)}`}`;
}
