import type { ComplexType } from '../schema/model.js';
import { arrange } from './arrange.js';
import { type ContentModel, contentModelOf, type Slot } from './content-model.js';
import type { Place } from './place.js';
import type { Target } from './targets.js';

/** A key of an object, and the elements that it stands for. */
export interface Child {
  /** Absent if the schema has no place for it. Such elements come last. */
  slot: Slot | undefined;
  target: Target;
  place: Place;
  values: unknown[];
  isArray: boolean;
}

/** Some of a child's elements, which stand together. */
export interface Run {
  child: Child;
  from: number;
  to: number;
}

type OnConflict = (key: string, otherKey: string) => void;

/** The children's elements in the schema's order. `undefined` marks work that has given none. */
export function inOrder(
  type: ComplexType,
  children: Child[],
  onConflict: OnConflict,
): Iterable<Run | undefined> {
  const model = contentModelOf(type);
  if (children.length > 1 && children.some(({ slot }) => model.entangled.has(slot)))
    return dealt(model, children, onConflict);
  const rank = ({ slot }: Child): number => (slot && model.ranks.get(slot)) ?? model.ranks.size;
  return children.sort((a, b) => rank(a) - rank(b)).map(whole);
}

const whole = (child: Child): Run => ({ child, from: 0, to: child.values.length });

function* dealt(model: ContentModel, children: Child[], onConflict: OnConflict): Generator<Run | undefined> {
  /** For each slot, the elements that are still to be written, last first. */
  const waiting = new Map<Slot, Run[]>();
  const totals = new Map<Slot, number>();
  for (const child of children.toReversed()) {
    const { slot, values, target } = child;
    const isLeftOut = !child.isArray && values[0] === null && !target.nillable && target.optional;
    if (!slot || values.length === 0 || isLeftOut) continue;
    if (!waiting.get(slot)?.push(whole(child))) waiting.set(slot, [whole(child)]);
    totals.set(slot, (totals.get(slot) ?? 0) + values.length);
  }
  const keyOf = (slot: Slot): string => waiting.get(slot)?.at(-1)?.child.place.key ?? '';

  for (const turn of arrange(model, totals, (one, other) => onConflict(keyOf(one), keyOf(other)))) {
    if (!turn) yield;
    const runs = (turn && waiting.get(turn[0])) ?? [];
    for (let count = turn?.[1] ?? 0; count > 0; ) {
      const run = runs.at(-1) as Run;
      const { child, from } = run;
      run.from = Math.min(from + count, run.to);
      count -= run.from - from;
      if (run.from === run.to) runs.pop();
      yield { child, from, to: run.from };
    }
  }
  yield* children.filter(({ slot }) => !slot).map(whole);
}
