import { append } from '../../../model/multimap.js';
import type { ComplexType } from '../schema/model.js';
import { arrange, type Unit } from './arrange.js';
import { type Child, flattened, isLeftOut } from './child.js';
import { contentModelOf, type Layout, type Node, type Slot } from './content-model.js';
import type { Place } from './place.js';
import { givenByTurn, inTurn } from './turns.js';

/** A range of a child's elements that are written next to each other. */
export interface ElementRun {
  child: Child;
  from: number;
  to: number;
}

/** Called for children that do not fit the schema. If a handler returns, the elements are written anyway. */
export interface MismatchHandlers {
  onConflict(one: Place, other: Place): void;
  onGuess(place: Place, turns: number): void;
}

type ElementRuns = Generator<ElementRun | undefined>;

/** The children's elements in the schema's order. `undefined` marks a step that gave no element. */
export function inOrder(
  type: ComplexType,
  children: Child[],
  handlers: MismatchHandlers,
): Iterable<ElementRun | undefined> {
  const model = contentModelOf(type);
  if (children.length > 1 && children.some(({ slot }) => model.needsArranging.has(slot)))
    return arranged(model, children, handlers);
  const rank = ({ slot }: Child): number => (slot && model.ranks.get(slot)) ?? model.ranks.size;
  return children.sort((a, b) => rank(a) - rank(b)).map(whole);
}

function whole(given: Child): ElementRun {
  const child = flattened(given);
  return { child, from: 0, to: child.values.length };
}

function* arranged(layout: Layout, children: Child[], handlers: MismatchHandlers): ElementRuns {
  const present = children.filter(
    ({ slot, values, target, isArray }) =>
      slot && (isArray ? values.length > 0 : !isLeftOut(values[0], target)),
  );
  const sequences = givenByTurn(layout, present);
  /** For each unit, the values that are still to be written. */
  const waiting = new Map<Unit, ElementRun[]>();
  const totals = new Map<Unit, number>();
  const grouped = new Set<Unit>();
  for (const child of present) {
    const sequence = sequences?.get(child);
    const unit = sequence ?? (child.slot as Slot);
    const run = sequence ? { child, from: 0, to: child.values.length } : whole(child);
    if (run.child !== child) grouped.add(unit);
    append(waiting, unit, run);
    totals.set(unit, run.to + (sequence ? 0 : (totals.get(unit) ?? 0)));
  }
  const runsOf = (unit: Unit) => waiting.get(unit) as [ElementRun, ...ElementRun[]];
  const placeOf = (unit: Unit): Place => runsOf(unit)[0].child.place;

  const placements = arrange(layout, {
    totals,
    grouped,
    onConflict: (one, other) => handlers.onConflict(placeOf(one), placeOf(other)),
    onGuess: (unit, turns) => handlers.onGuess(placeOf(unit), turns),
  });
  let placement = placements.next();
  for (; !placement.done; placement = placements.next()) {
    if (!placement.value) yield;
    else {
      const [unit, count] = placement.value;
      if (layout.leaves.has(unit as Slot)) yield* takeElements(runsOf(unit), count);
      else
        yield* takeTurns(
          { ...layout, root: { ...(unit as Node), min: 1, max: 1 } },
          runsOf(unit),
          count,
          handlers,
        );
    }
  }
  // If the pairing of elements is ambiguous, they are written in the order in which they were given.
  yield* (placement.value ? children.filter(({ slot }) => !slot) : children).map(whole);
}

function* takeElements(runs: ElementRun[], wanted: number): ElementRuns {
  for (let count = wanted; count > 0; ) {
    const run = runs[0] as ElementRun;
    const { child, from } = run;
    run.from = Math.min(from + count, run.to);
    count -= run.from - from;
    if (run.from === run.to) runs.shift();
    yield { child, from, to: run.from };
  }
}

function* takeTurns(
  turn: Layout,
  runs: ElementRun[],
  count: number,
  handlers: MismatchHandlers,
): ElementRuns {
  for (let time = 0; time < count; time++) {
    yield;
    yield* arranged(
      turn,
      runs.map((run) => inTurn(run.child, run.from++)),
      handlers,
    );
  }
}
