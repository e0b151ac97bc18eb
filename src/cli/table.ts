import stringWidth from 'string-width';
import { number, printable } from '../model/words.js';
import { coloured, dim } from './terminal.js';

// Long cells are cut, so that they do not push the table off the screen. `show` and `--json` give the whole text.
export const KEY_WIDTH = 48;
export const NOTE_WIDTH = 80;

/** A cell that would pad another by more than this sticks out of its column, and moves only the rest of its own row. */
const MAX_PADDING = 60;

export type Cell = string | number | undefined;

/** Numbers are right-aligned. A column headed STATE, HEALTH or OUTCOME is coloured. */
export function table(header: string[], rows: Cell[][]): string {
  const columns = header.map((title, index) =>
    column(
      title,
      rows.map((row) => row[index]),
    ),
  );
  const line = (index: number): string =>
    columns
      .map((cells) => cells[index])
      .join('  ')
      .trimEnd();
  return [dim(line(0)), ...rows.map((_, index) => line(index + 1))].join('\n');
}

/** The title and then the cells, padded. */
function column(title: string, cells: Cell[]): string[] {
  const texts = cells.map((cell) => (typeof cell === 'number' ? number(cell) : printable(cell ?? '')));
  const widths = texts.map((text) => stringWidth(text));
  const limit = widths.reduce((a, b) => Math.min(a, b), Number.POSITIVE_INFINITY) + MAX_PADDING;
  const width = widths.reduce((most, each) => (each > limit ? most : Math.max(most, each)), title.length);
  const pad = (text: string, own: number): string => {
    const blank = ' '.repeat(Math.max(0, width - own));
    return typeof cells[0] === 'number' ? blank + text : text + blank;
  };
  const padded = texts.map((text, index) => pad(text, widths[index] as number));
  return [
    pad(title, title.length),
    ...(/^(STATE|HEALTH|OUTCOME)$/.test(title) ? padded.map(coloured) : padded),
  ];
}
