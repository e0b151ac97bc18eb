import type { EdgeShape, StateShape } from './graph.js';

// Geometry that the exported SVG files and the console's live charts share.

export interface Point {
  x: number;
  y: number;
}

/** `x` and `y` are the centre of the box. */
export interface Box extends Point {
  width: number;
  height: number;
}

/** What is `main` stands out. A `folded` edge shows only while it is lit, or one of its states is pointed at. */
export type Weight = 'main' | 'plain' | 'folded';

interface Line {
  /** An SVG path. */
  path: string;
  label: Box;
}

export interface Drawing {
  width: number;
  height: number;
  states: (StateShape & Box & { weight: Weight })[];
  edges: (EdgeShape & Line & { weight: Weight })[];
  /** Short arrows that stand for folded edges, so that no state looks unreachable. */
  stubs: (Line & { text: string })[];
}

export const STATE_SIZE = { width: 112, height: 64 } as const;

/** Labels are set in a fixed-width font, so that their size is known without a browser to measure it. */
export const LABEL = { fontSize: 11, charWidth: 6.7, lineHeight: 13 } as const;

export function labelSize(lines: string[]): Pick<Box, 'width' | 'height'> {
  return {
    width: Math.round(Math.max(...lines.map(({ length }) => length)) * LABEL.charWidth + 8),
    height: lines.length * LABEL.lineHeight + 4,
  };
}

/** The baseline of each line of a label. */
export function lineY({ y }: Box, index: number, count: number): number {
  return y + (index - (count - 1) / 2) * LABEL.lineHeight + 4;
}

/** Converts a box to the attributes of an SVG `rect`, whose `x` and `y` are its top left corner. */
export function rectOf({ x, y, width, height }: Box): Record<'x' | 'y' | 'width' | 'height', number> {
  return { x: x - width / 2, y: y - height / 2, width, height };
}
