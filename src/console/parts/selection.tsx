import type { Client, DestinationStats, MessageSummary } from '../../client/index.js';
import { number } from '../../model/words.js';
import { useLoad } from '../hooks.js';
import { inLanes } from '../lanes.js';
import { isOutdated, mayBeOutdated, offersFor, statsFor } from '../offers.js';
import { aboutMessages } from '../questions.js';
import { type Verb, WORDS } from '../verbs.js';
import { ConfirmButton } from './confirmation.js';

interface Props {
  /** The oldest first. */
  messages: MessageSummary[];
  /** All that could be ticked. */
  selectable: MessageSummary[];
  stats: Record<string, DestinationStats>;
  clear(): void;
}

async function outdatedIds(client: Client, messages: MessageSummary[]): Promise<Set<string>> {
  const ids = new Set<string>();
  await inLanes(messages, async (message) => {
    if (await isOutdated(client, message)) ids.add(message.id);
  });
  return ids;
}

/** The commands for the rows that are ticked. Each takes only those that it applies to. */
export function Selection({ messages, selectable, stats, clear }: Props) {
  // The whole page is asked about at once, so that the next tick need not wait.
  const doubtful = messages.some(mayBeOutdated) ? selectable.filter(mayBeOutdated) : [];
  const { result, error } = useLoad(
    (client) => outdatedIds(client, doubtful),
    doubtful.map(({ id }) => id).join(),
  );
  // A button that came later would move the others.
  if (doubtful.length > 0 && !result && !error) return null;

  const outdated = messages.filter(({ id }) => result?.data.has(id));
  const offers = (message: MessageSummary): Verb[] =>
    offersFor(message, statsFor(stats, message.destination), { outdated: outdated.includes(message) });
  const commandFor = (verb: Verb) => {
    const able = messages.filter((message) => offers(message).includes(verb));
    return (
      able.length > 0 && (
        <ConfirmButton
          key={`${verb} ${able.length}`}
          label={`${WORDS[verb].title} ${number(able.length)} selected`}
          ask={async (client) => {
            const question = await aboutMessages(client, verb, able);
            return { ...question, run: () => question.run().finally(clear) };
          }}
        />
      )
    );
  };
  return (
    <div class="selection">
      {(Object.keys(WORDS) as Verb[]).map(commandFor)}
      <button type="button" onClick={clear}>
        Clear
      </button>
      {outdated.length > 0 && (
        <p class="muted">{number(outdated.length)} cannot be replayed: only an entity's last word can.</p>
      )}
    </div>
  );
}
