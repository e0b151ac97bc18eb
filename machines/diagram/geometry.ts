// What the exported pictures and the console's live ones both draw with.

export interface Point {
  x: number;
  y: number;
}

/** Its point is its centre. */
export interface Box extends Point {
  width: number;
  height: number;
}

/** Labels are set in a fixed-width font, so that their size is known without a browser to measure it. */
export const LABEL = { fontSize: 11, charWidth: 6.7, lineHeight: 13 } as const;

/** The baseline of each line of a label. */
export function lineY({ y }: Box, index: number, count: number): number {
  return y + (index - (count - 1) / 2) * LABEL.lineHeight + 4;
}

/** A box as the attributes of an SVG `rect`, whose point is its top left corner. */
export function rectOf({ x, y, width, height }: Box): Record<'x' | 'y' | 'width' | 'height', number> {
  return { x: x - width / 2, y: y - height / 2, width, height };
}
