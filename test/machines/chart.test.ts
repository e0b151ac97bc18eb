import { isDeepStrictEqual } from 'node:util';
import { describe, expect, test } from 'vitest';
import { createActor } from 'xstate';
import { machines } from '../../machines/index.js';
import * as charts from '../../src/engine/base/chart.js';
import { factSetsOf, factsOf, liveActor, restingStatesOf } from './definitions.js';

/** What a live actor does, which is another path through XState than the `transition()` that a chart asks. */
function liveStep(machine, from, event) {
  if (machine.states[from].type === 'final') return null;
  const { to, actions, transitions } = liveActor(machine, from).send(event);
  return transitions.length > 0 ? { to, actions } : null;
}

describe.each(Object.entries(machines))('the chart of the %s machine', (name, machine) => {
  const chart = new Map(Object.entries(charts)).get(`${name}Chart`);
  const states = restingStatesOf(machine);

  test('starts where XState starts', () => {
    expect(chart.initial).toBe(createActor(machine).getSnapshot().value);
  });

  test.each(states)('agrees with XState in %s, for every event and all facts', (from) => {
    const disagreements = [];
    for (const type of machine.events) {
      for (const facts of factSetsOf(machine)) {
        const step = chart.step(from, type, facts);
        const live = liveStep(machine, from, { type, ...facts });
        const held = Object.keys(facts).length > 0 ? facts : undefined;
        const expected = live && { machine: name, from, event: type, facts: held, ...live };
        if (!isDeepStrictEqual(step, expected)) disagreements.push({ step, expected });
      }
    }
    expect(disagreements.slice(0, 3)).toEqual([]);
  });

  test('gives the very same step for a case, however its false facts are spelt', () => {
    const allFalse = Object.fromEntries(factsOf(machine).map((fact) => [fact, false]));
    for (const from of states) {
      for (const type of machine.events) {
        expect(chart.step(from, type, allFalse)).toBe(chart.step(from, type));
        for (const facts of factSetsOf(machine, 1)) {
          expect(chart.step(from, type, { ...allFalse, ...facts })).toBe(chart.step(from, type, facts));
        }
      }
    }
  });
});
