import type { MessageSummary } from '../../client/index.js';
import { number } from '../../model/words.js';
import { aboutMessages } from '../questions.js';
import { type Verb, WORDS } from '../verbs.js';
import { ConfirmButton } from './confirmation.js';

interface Props {
  /** The oldest first. */
  messages: MessageSummary[];
  offers(message: MessageSummary): Verb[];
  clear(): void;
}

/** The commands for the rows that are ticked. Each takes only those that it applies to. */
export function Selection({ messages, offers, clear }: Props) {
  const commandFor = (verb: Verb) => {
    const able = messages.filter((message) => offers(message).includes(verb));
    return (
      able.length > 0 && (
        <ConfirmButton
          key={`${verb} ${able.length}`}
          label={`${WORDS[verb].title} ${number(able.length)} selected`}
          ask={async (client) => {
            const question = await aboutMessages(client, verb, able);
            return { ...question, run: (each) => question.run(each).finally(clear) };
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
    </div>
  );
}
