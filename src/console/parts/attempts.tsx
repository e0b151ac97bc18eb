import { useState } from 'preact/hooks';
import type { Attempt, MessageSummary } from '../../client/index.js';
import { readFailure } from '../../model/explain.js';
import type { Callback } from '../../model/message.js';
import { span } from '../../model/words.js';
import { Badge, Empty, Panel, Table, When } from './basics.js';
import { Batch } from './batch.js';

const ATTEMPTS_SHOWN = 10;
const LINE_LENGTH = 60;

/** A message's attempts, and the callbacks that came for it. */
export function Attempts({ message: { attempts, callbacks = [], id } }: { message: MessageSummary }) {
  const [showsAll, showAll] = useState(false);
  const shown = showsAll ? attempts : attempts.slice(-ATTEMPTS_SHOWN);
  return (
    <Panel title="Attempts">
      {attempts.length === 0 ? (
        <Empty title="None has been made" />
      ) : (
        <Table head={['Attempt', 'Started', 'Outcome', 'Status', '#Took', 'Reply or error']}>
          {shown.map((attempt) => (
            <AttemptRow key={attempt.number} id={id} attempt={attempt} />
          ))}
          {callbacks.map((callback, index) => (
            <CallbackRow key={`callback ${index}`} {...callback} />
          ))}
        </Table>
      )}
      {shown.length < attempts.length && (
        <footer class="pager">
          <button type="button" onClick={() => showAll(true)}>
            Show all {attempts.length} attempts
          </button>
        </footer>
      )}
    </Panel>
  );
}

function AttemptRow({ id, attempt }: { id: string; attempt: Attempt }) {
  const { number, startedAt, outcome, status, code, durationMs, batch } = attempt;
  return (
    <tr class="attempts">
      <td data-label="Attempt">{number}</td>
      <td>
        <When at={startedAt} />
      </td>
      <td>
        <Badge state={outcome ?? 'sending'}>{outcome ?? 'under way'}</Badge>
      </td>
      <td class="clip" title={code}>
        {status ?? code}
      </td>
      <td class="number" data-label="took">
        {durationMs !== undefined && span(durationMs)}
      </td>
      <td class="excerpt muted">
        <Cause attempt={attempt} />
        {batch && <Batch id={id} attempt={number} size={batch.size} />}
      </td>
    </tr>
  );
}

function CallbackRow({ at, outcome, applied, code }: Callback) {
  return (
    <tr>
      <td>callback</td>
      <td>
        <When at={at} />
      </td>
      <td>
        <Badge state={outcome} />
      </td>
      <td class="clip" title={code}>
        {code}
      </td>
      <td />
      <td class="muted">{!applied && 'It came after the message had settled.'}</td>
    </tr>
  );
}

/** What a fault says comes first, since the start of a SOAP reply is only its headers. */
function Cause({ attempt }: { attempt: Attempt }) {
  const { status, detail, excerpt } = attempt;
  const { codes, text = '' } = readFailure(attempt);
  // Without a status, the first code has its column.
  const named = status === undefined && codes.length === 1 ? '' : codes.join(' / ');
  if (text === excerpt) return <Excerpt text={text} />;
  return (
    <>
      <div class="cause">{[named, text].filter(Boolean).join(': ')}</div>
      {detail && <Excerpt text={`Detail: ${detail}`} />}
      {excerpt && <Excerpt text={`Reply: ${excerpt}`} />}
    </>
  );
}

/** A long excerpt is collapsed to one line until it is opened. */
function Excerpt({ text }: { text: string }) {
  if (text.length <= LINE_LENGTH) return <div>{text}</div>;
  return (
    <details>
      <summary>{text}</summary>
    </details>
  );
}
