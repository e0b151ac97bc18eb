import { useState } from 'preact/hooks';
import type { MessageSummary } from '../../client/index.js';
import { span } from '../../model/words.js';
import { Badge, Empty, Panel, Table, When } from './basics.js';

const ATTEMPTS_SHOWN = 10;
const LINE_LENGTH = 60;

/** A message's attempts, and the callbacks that came for it. */
export function Attempts({
  message: { attempts, callbacks = [], state, dueAt },
}: {
  message: MessageSummary;
}) {
  const [showsAll, showAll] = useState(false);
  const shown = showsAll ? attempts : attempts.slice(-ATTEMPTS_SHOWN);
  const next = state === 'retrying' && dueAt !== undefined && (
    <span class="muted">
      Next attempt due <When at={dueAt} />
    </span>
  );
  return (
    <Panel title="Attempts" aside={next}>
      {attempts.length === 0 ? (
        <Empty title="None has been made" />
      ) : (
        <Table head={['Attempt', 'Started', 'Outcome', 'Status', '#Took', 'Reply or error']}>
          {shown.map(({ number, startedAt, outcome, status, code, durationMs, excerpt, error }) => (
            <tr key={number}>
              <td data-label="Attempt">{number}</td>
              <td>
                <When at={startedAt} />
              </td>
              <td>
                <Badge state={outcome ?? 'sending'}>{outcome ?? 'under way'}</Badge>
              </td>
              <td>{status ?? code}</td>
              <td class="number" data-label="took">
                {durationMs !== undefined && span(durationMs)}
              </td>
              <td class="excerpt muted">
                <Excerpt text={excerpt ?? error ?? ''} />
              </td>
            </tr>
          ))}
          {callbacks.map(({ at, outcome, applied, code }, index) => (
            <tr key={`callback ${index}`}>
              <td>callback</td>
              <td>
                <When at={at} />
              </td>
              <td>
                <Badge state={outcome} />
              </td>
              <td>{code}</td>
              <td />
              <td class="muted">{!applied && 'It came after the message had settled.'}</td>
            </tr>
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

/** A long excerpt is collapsed to one line until it is opened. */
function Excerpt({ text }: { text: string }) {
  if (text.length <= LINE_LENGTH) return <>{text}</>;
  return (
    <details>
      <summary>{text}</summary>
    </details>
  );
}
