import type { Landmark } from './outline.js';

/** Replaces the text from `start` to `end`. */
export interface Edit {
  start: number;
  end: number;
  text: string;
}

export const removal = ({ start, end }: Landmark): Edit => ({ start, end, text: '' });

export const insertion = (at: number, text: string): Edit => ({ start: at, end: at, text });

/** Makes `xml` the first content of an element. */
export function prepending({ name, inside, selfClosing }: Landmark, xml: string): Edit {
  return selfClosing
    ? { start: inside - '/>'.length, end: inside, text: `>${xml}</${name}>` }
    : insertion(inside, xml);
}

/** The edits must not overlap. */
export function applyEdits(text: string, edits: Edit[]): string {
  let result = '';
  let position = 0;
  for (const edit of edits.toSorted((a, b) => a.start - b.start || a.end - b.end)) {
    result += text.slice(position, edit.start) + edit.text;
    position = edit.end;
  }
  return result + text.slice(position);
}
