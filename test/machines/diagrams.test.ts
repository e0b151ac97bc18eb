import { readFileSync } from 'node:fs';
import { SaxesParser } from 'saxes';
import { describe, expect, test } from 'vitest';
import { createMachine, transition } from 'xstate';
import { graphOf } from '../../machines/diagram/graph.js';
import { layOut } from '../../machines/diagram/layout.js';
import { machines, toConfig, toMermaid, toSvg } from '../../machines/index.js';

const door = createMachine({
  description: 'Opens & <closes>.',
  initial: 'shut',
  states: {
    shut: { on: { push: 'checking', kick: 'broken', ram: 'broken', knock: { actions: 'listen' } } },
    checking: { always: [{ guard: 'locked', target: 'shut' }, { target: 'open' }] },
    open: {},
    broken: { type: 'final' },
  },
});

/** The text of each element with this name. It throws on XML that is not well formed. */
function textsOf(svg, name) {
  const found = [];
  const parser = new SaxesParser();
  let current = '';
  parser.on('opentag', (tag) => {
    current = tag.name;
  });
  parser.on('text', (text) => current === name && text.trim() && found.push(text));
  parser.write(svg).close();
  return found;
}

test('Mermaid has the start, choices and ends, and one line for the events between two states', () => {
  expect(toMermaid(door).split('\n')).toEqual([
    'stateDiagram-v2',
    '  direction LR',
    '  state checking <<choice>>',
    '  [*] --> shut',
    '  shut --> checking: push',
    '  shut --> broken: kick, ram',
    '  checking --> shut: [locked]',
    '  checking --> open: [else]',
    '  broken --> [*]',
    '',
  ]);
});

test('Mermaid folds the edges that every state of a message has, keeps the rest, and colours the usual states', () => {
  const text = toMermaid(machines.message);
  const drawn = [...text.matchAll(/(\w+) --> (\w+):/g)].map(([, from, to]) => `${from} ${to}`);
  const own = graphOf(machines.message).edges.filter(({ to }) => to !== 'superseded' && to !== 'cancelled');
  expect(drawn).toEqual([
    ...own.map(({ from, to }) => `${from} ${to}`),
    'anyState superseded',
    'anyState cancelled',
  ]);
  expect(text).toContain('state "any state" as anyState');
  expect([...text.matchAll(/class (\w+)/g)].map(([, name]) => name)).toEqual([
    ...['pending', 'sending', 'retrying'],
    ...['delivered', 'faulted', 'superseded'],
  ]);
});

test('an SVG names each state and event, and keeps markup in a description as text', () => {
  expect(textsOf(toSvg(door), 'text').sort()).toEqual(
    ['shut', 'checking', 'open', 'broken', 'push', 'kick', 'ram', '[locked]', '[else]'].sort(),
  );
  expect(textsOf(toSvg(door), 'title')[0]).toBe('Opens & <closes>.');
});

test('the plan of the message machine has a place for each of its edges, and folds all but eight', () => {
  const { edges } = layOut(graphOf(machines.message));
  const shown = edges.filter(({ weight }) => weight !== 'folded').map(({ from, to }) => `${from} ${to}`);
  expect(shown.sort(), 'Update machines/diagram/message-plan.ts.').toEqual([
    'awaiting delivered',
    'faulted pending',
    'pending sending',
    'retrying sending',
    'sending awaiting',
    'sending delivered',
    'sending faulted',
    'sending retrying',
  ]);
});

describe.each(Object.entries(machines))('the %s machine', (name, machine) => {
  test('its JSON builds a machine that makes the same moves with the same actions', () => {
    const { guards } = machine.implementations;
    const copy = createMachine(JSON.parse(JSON.stringify(toConfig(machine))), { guards });
    const facts = Object.keys(guards);
    const states = Object.keys(machine.states).filter((state) => !machine.states[state].always);
    const moves = (each) =>
      states.flatMap((value) =>
        machine.events.flatMap((type) =>
          [undefined, ...facts].map((fact) => {
            const event = { type, ...(fact && { [fact]: true }) };
            const [next, actions] = transition(each, each.resolveState({ value, context: {} }), event);
            return {
              value,
              event,
              to: next.value,
              actions: actions.map(({ type, params }) => [type, params]),
            };
          }),
        ),
      );
    expect(copy.config).toEqual(machine.config);
    expect(moves(copy)).toEqual(moves(machine));
    expect(moves(copy).some(({ value, to }) => value !== to)).toBe(true);
  });

  test('its diagram in the docs is up to date', () => {
    const saved = readFileSync(new URL(`../../docs/diagrams/${name}.svg`, import.meta.url), 'utf8');
    expect(saved, 'Run `npm run diagrams`.').toBe(toSvg(machine));
  });

  test('the docs say what each of its states means, in the words of its definition', () => {
    const page = readFileSync(new URL('../../docs/machines.md', import.meta.url), 'utf8').replace(/ +/g, ' ');
    for (const [state, { description }] of Object.entries(machine.states))
      expect(page).toContain(`| \`${state}\` | ${description} |`);
  });
});
