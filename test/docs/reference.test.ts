// Holds docs/reference.md against the code. A default that the code states as a value starts its cell as a
// literal. One that only shows in behaviour is given in words, so that no literal goes unchecked.
import { runInNewContext } from 'node:vm';
import { expect, test, vi } from 'vitest';
import { batchHandler, group, handler, http, soap } from '../../src/index.js';
import { scheduleOptions } from '../../src/input/schedules.js';
import { sendOptions } from '../../src/input/submission.js';
import { topicOptions } from '../../src/input/topics.js';
import { parseOptions } from '../../src/model/options.js';
import { defaultSettings } from '../../src/model/settings.js';
import { listenOptions, mountOptions } from '../../src/server/options.js';
import { openTestbed } from '../../src/testing/index.js';
import { open } from '../support/broker.js';
import { inboxIn } from '../support/inbox.js';
import { read } from './pages.js';

// Most schemas are private to their module, but each passes through `parseOptions`.
vi.mock('../../src/model/options.js', { spy: true });

const url = 'https://crm.example';
const DESTINATION = ['Every destination', 'Retry', 'Breaker', 'Callback'];

/** Each heading's rows, as the default's cell by the option's name. */
const sections = Object.fromEntries(
  read('docs/reference.md')
    .split(/^## /m)
    .slice(1)
    .map((section) => [
      section.slice(0, section.indexOf('\n')),
      [...section.matchAll(/^\| \[`([\w.]+)`\]\(.+?\) +\| (.+?) +\|/gm)].map(([, name, cell]) => [
        name,
        cell,
      ]),
    ]),
);

function documented(cell) {
  const literal = /^`(.+?)`/.exec(cell)?.[1];
  if (literal) return JSON.stringify(runInNewContext(`(${literal})`));
  return cell.startsWith('Required') ? 'required' : 'in words';
}

const usedBy = (where, call) => async () => {
  vi.mocked(parseOptions).mockClear();
  await call();
  return vi.mocked(parseOptions).mock.calls.find(([schema, , name]) => name === where && schema.shape)[0];
};

/** The fields of the objects that a schema accepts, through optionals, unions and transforms. */
function fieldsOf({ def }) {
  if (def.shape) return Object.entries(def.shape);
  return (def.options ?? [def.innerType ?? def.in]).flatMap((inner) => (inner ? fieldsOf(inner) : []));
}

/** `applied` holds the defaults that are filled in after parsing. */
function optionsOf(schema, applied, prefix = '') {
  return fieldsOf(schema).flatMap(([name, field]) => {
    const inner = optionsOf(field, applied?.[name], `${prefix}${name}.`);
    const { success, data } = field.safeParse(undefined);
    const value = data ?? applied?.[name];
    const isLiteral =
      value !== undefined &&
      typeof value !== 'function' &&
      !(inner.length > 0 && typeof value === 'object') &&
      // The testbed's default is the time of the call.
      name !== 'now';
    return [
      [prefix + name, !success ? 'required' : isLiteral ? JSON.stringify(value) : 'in words'],
      ...inner,
    ];
  });
}

// These two have defaults of their own only once they are switched on.
const { rateLimit, callback } = http({ url, rateLimit: { max: 1 }, callback: { timeoutMs: 1 } }).settings;
const appliedLater = {
  'rateLimit.perMs': JSON.stringify(rateLimit.perMs),
  'callback.onTimeout': JSON.stringify(callback.onTimeout),
};

const calls = [
  ['openBroker', ['openBroker'], usedBy('openBroker()', () => open({}))],
  ['handler', DESTINATION, usedBy('handler()', () => handler(() => {})), defaultSettings],
  [
    'batchHandler',
    ['batchHandler', ...DESTINATION],
    usedBy('batchHandler()', () => batchHandler(() => {})),
    defaultSettings,
  ],
  [
    'http',
    ['http', 'Authentication', ...DESTINATION],
    usedBy('http()', () => http({ url })),
    defaultSettings,
  ],
  [
    'soap',
    ['soap', 'Authentication', ...DESTINATION],
    usedBy('soap()', () => soap({ url })),
    defaultSettings,
  ],
  ['group', ['group'], usedBy('group()', () => group({ resolve() {} }))],
  ['send', ['send'], () => sendOptions],
  ['a topic', ['Topics'], () => topicOptions],
  ['a schedule', ['Schedules'], () => scheduleOptions],
  ['listen', ['listen', 'Access'], () => listenOptions],
  ['mount', ['mount', 'Access'], () => mountOptions],
  ["a broker's close", ['close'], usedBy('close()', async () => (await open({})).close())],
  ["an inbox's close", ['close'], usedBy('close()', async () => (await inboxIn()).close())],
  ['openInbox', ['openInbox'], usedBy('openInbox()', () => inboxIn())],
  ['once', ['inbox.once'], usedBy('once()', async () => (await inboxIn()).once('key', () => 1))],
  ['a wrapper', ['Inbox wrappers'], usedBy('express()', async () => (await inboxIn()).express())],
  [
    'openTestbed',
    ['openTestbed'],
    usedBy('openTestbed()', async () => (await openTestbed({ destinations: {} })).close()),
  ],
].map(([call, headings, schema, applied]) => ({ call, headings, schema, applied }));

test.each(calls)('the options and defaults of $call are those of the code', async (each) => {
  const rows = each.headings.flatMap((heading) => sections[heading]);
  expect(Object.fromEntries(rows.map(([name, cell]) => [name, documented(cell)]))).toEqual({
    ...Object.fromEntries(optionsOf(await each.schema(), each.applied)),
    ...(each.applied && appliedLater),
  });
});

test('no section goes unchecked', () => {
  expect(new Set(Object.keys(sections))).toEqual(new Set(calls.flatMap(({ headings }) => headings)));
});
