import { LastwordError } from '../model/errors.js';
import { limits } from '../model/limits.js';
import { invalidBody } from '../model/payload.js';
import { isInsidePair } from '../model/text.js';
import { STEP_LENGTH, type Work } from '../model/work.js';
import { escapeAttribute, escapeText } from './write.js';

/** Text that is not escaped yet. Text that may be long is an iterator, whose pieces are made as they are written. */
export type Text = string | IterableIterator<string>;

/** An element to be written. Its children are made one at a time, so a large tree never exists as a whole. */
export interface OutgoingElement {
  /** The name with its prefix. If the name is empty, only the content is written. */
  name: string;
  attributes?: [name: string, value: Text][];
  content?: string | Iterator<OutgoingElement | string>;
  /** How many attributes were left out. They count towards the work of a step too. */
  leftOut?: number;
}

/** The fixed cost of an element or a piece of text towards a step, in characters. */
const PIECE_COST = 16;

/**
 * `lateAttributes` is called at the end, and adds to the root's start tag, for example the prefixes that were
 * needed.
 */
export function* writeTree(root: OutgoingElement, lateAttributes: () => string): Work<string> {
  const output = new Output();
  const open: { name: string; content: Iterator<OutgoingElement | string> }[] = [];

  for (let next: OutgoingElement | string | undefined = root; next !== undefined; ) {
    if (output.endStep()) yield;
    if (typeof next === 'string') {
      if (next.length > STEP_LENGTH) open.push({ name: '', content: slices(next) });
      else output.write(escapeText(next));
    } else {
      if (open.length >= limits.xmlDepth)
        throw invalidBody(`is nested more than ${limits.xmlDepth} levels deep`);
      const { name, attributes, content, leftOut = 0 } = next;
      for (let count = 0; count < leftOut; count++) output.write('');
      // What is still to be written before the next attribute or the tag's end. The root's name is written last.
      let tag = next === root || !name ? '' : `<${name}`;
      for (const [attribute, value] of attributes ?? []) {
        output.write(`${tag} ${attribute}="`);
        for (const piece of piecesOf(value)) {
          output.write(escapeAttribute(piece));
          if (output.endStep()) yield;
        }
        tag = '"';
      }
      if (content === undefined) output.write(`${tag}/>`);
      else if (typeof content === 'string' && content.length <= STEP_LENGTH)
        output.write(`${tag}>${escapeText(content)}</${name}>`);
      else {
        output.write(name && `${tag}>`);
        open.push({ name, content: typeof content === 'string' ? slices(content) : content });
      }
    }

    // Go on with the innermost open element that has more content, and close those that have none.
    next = undefined;
    for (let parent = open.at(-1); parent; parent = open.at(-1)) {
      next = parent.content.next().value;
      if (next !== undefined) break;
      if (parent.name) output.write(`</${parent.name}>`);
      open.pop();
    }
  }
  return output.after(`<${root.name}${lateAttributes()}`);
}

export function piecesOf(text: Text): Iterable<string> {
  if (typeof text !== 'string') return text;
  return text.length > STEP_LENGTH ? slices(text) : [text];
}

/** No slice ends between the halves of a surrogate pair. */
function* slices(text: string): IterableIterator<string> {
  for (let at = 0; at < text.length; ) {
    const end = at + STEP_LENGTH - Number(isInsidePair(text, at + STEP_LENGTH));
    yield text.slice(at, end);
    at = end;
  }
}

/** Each step's pieces are joined as it ends, since to join millions at once would be a long step itself. */
class Output {
  readonly #steps: string[] = [];
  #pieces: string[] = [];
  #cost = 0;
  #length = 0;

  write(piece: string): void {
    this.#pieces.push(piece);
    this.#cost += piece.length + PIECE_COST;
    this.#length += piece.length;
    // Each item of an array repeats its name, so a small object can stand for any amount of XML.
    if (this.#length > limits.bodyBytes)
      throw new LastwordError(
        'limit_exceeded',
        `As XML, the body is over the limit of ${limits.bodyBytes} bytes (16 MiB). Split it.`,
      );
  }

  /** Returns whether it is time to yield. */
  endStep(): boolean {
    if (this.#cost < STEP_LENGTH) return false;
    this.#steps.push(this.#pieces.join(''));
    this.#pieces = [];
    this.#cost = 0;
    return true;
  }

  after(start: string): string {
    return [start, ...this.#steps, this.#pieces.join('')].join('');
  }
}
