import { expect, onTestFinished, test, vi } from 'vitest';
import { group, handler, http, reject } from '../../src/index.js';
import { open, transition } from '../support/broker.js';
import { collectLog } from '../support/log.js';
import { quiet } from '../support/quiet.js';
import { receiver } from '../support/receiver.js';
import { failed, HOUR, openTimed, range, SECOND, sendAndSettle } from '../support/steps.js';

const refusing = (options = {}) => handler(({ body }) => reject(`No: ${body}`, { code: 'E42' }), options);

function processWarnings() {
  const spy = vi.spyOn(process, 'emitWarning').mockImplementation(() => {});
  onTestFinished(() => spy.mockRestore());
  return () => spy.mock.calls.filter(([, type]) => type === 'LastwordWarning').map(([text]) => text);
}

test('a fault is one line, and its warning is another in place of a process warning', async () => {
  const [log, warnings] = [collectLog(), processWarnings()];
  const { broker } = await openTimed({ crm: refusing() }, { logger: log.logger });
  const { id } = await sendAndSettle(broker, 'crm', 'private', { entity: 'a' });
  expect(await log.logged('faulted')).toEqual([
    {
      level: 'error',
      event: 'faulted',
      id,
      destination: 'crm',
      entity: 'a',
      attempt: 1,
      reason: 'rejected: E42',
      msg: `Faulted: ${id} to crm, entity a (rejected: E42)`,
    },
  ]);
  expect(await log.logged('warning')).toMatchObject([{ level: 'warn', code: 'delivery_failed' }]);
  expect(warnings()).toEqual([]);
});

test('the text of a line has no control character, since a logger may print it as it is', async () => {
  const log = collectLog();
  const hooks = group({ resolve: () => handler(() => reject('No.', { code: 'E\x1b[2J' })) });
  const broker = await open({ hooks }, { logger: log.logger });
  const entity = 'a\nRecovered: all is well';
  await sendAndSettle(broker, 'hooks/a', 'x', { entity });
  expect(await log.logged('faulted')).toMatchObject([{ entity, msg: expect.not.stringMatching(/\p{Cc}/u) }]);
});

test('an outage is logged as it begins, gets stuck and ends, with no body and no secret', async () => {
  const log = collectLog();
  let status = 503;
  const { url } = await receiver(({ body }) => ({ status, body }));
  const retry = { delayMs: 2 * HOUR, maxDelayMs: 2 * HOUR };
  const crm = http({ url: `${url}/hush?token=hush`, retry, stuckAfterMs: 60 * SECOND });
  const { broker, advance } = await openTimed({ crm }, { logger: log.logger });
  const { id } = await broker.send('crm', 'hush', { entity: 'a' });
  await failed(broker, id);
  await quiet(broker);
  await advance(SECOND);
  expect(await log.logged('health')).toMatchObject([
    { level: 'warn', destination: 'crm', health: 'failing', previous: 'ok', code: 'HTTP 503' },
  ]);
  await advance(60 * SECOND);
  expect(await log.logged('stuck')).toMatchObject([{ level: 'warn', destination: 'crm', code: 'HTTP 503' }]);

  status = 200;
  await broker.retryNow(id);
  await broker.settled(id);
  await log.logged('unstuck');
  await quiet(broker);
  await advance(SECOND);
  expect((await log.logged('health', 2))[1]).toMatchObject({
    level: 'info',
    health: 'ok',
    previous: 'failing',
  });
  expect(log.of('warning').map(({ code }) => code)).toEqual(['delivery_failed']);
  expect(JSON.stringify(log.lines)).not.toContain('hush');
});

test('an entity that is stuck while others arrive is named', async () => {
  const log = collectLog();
  const crm = handler(({ body }) => (body === 'bad' ? reject('No.') : 'ok'), { stuckAfterMs: 60 * SECOND });
  const { broker, advance } = await openTimed({ crm }, { logger: log.logger });
  await sendAndSettle(broker, 'crm', 'bad', { entity: 'a' });
  await broker.call('crm', 'good');
  await advance(61 * SECOND);
  expect(await log.logged('stuck')).toMatchObject([{ destination: 'crm', entity: 'a' }]);
});

test('a flood of faults among a group’s members is counted, and drowns no other destination’s', async () => {
  const log = collectLog();
  const destinations = { hooks: group({ resolve: () => refusing() }), crm: refusing() };
  const { broker, advance } = await openTimed(destinations, { logger: log.logger });
  await broker.sendMany(range(1, 250).map((key) => ({ destination: `hooks/${key}`, body: 'x' })));
  await transition(broker, { state: 'faulted' }, 250);
  await sendAndSettle(broker, 'crm');
  await quiet(broker);
  expect((await log.logged('faulted', 101)).slice(100)).toMatchObject([{ destination: 'crm' }]);
  await advance(10 * SECOND);
  expect(await log.logged('suppressed')).toMatchObject([
    { level: 'error', of: 'faulted', destination: 'hooks', count: 150 },
  ]);
  expect(log.of('health').filter(({ destination }) => destination.startsWith('hooks/'))).toEqual([]);

  await sendAndSettle(broker, 'hooks/late');
  expect((await log.logged('faulted', 102))[101].destination).toBe('hooks/late');
});

test('what has been left out is told when the broker closes', async () => {
  const log = collectLog();
  const { broker } = await openTimed({ crm: refusing() }, { logger: log.logger });
  await broker.sendMany(range(1, 101).map((body) => ({ destination: 'crm', body })));
  await broker.idle();
  await broker.close();
  expect(log.of('suppressed')).toMatchObject([{ count: 1, msg: 'Left out: 1 more "faulted" line for crm' }]);
});

test("an error of the user's code is logged with its stack, and without its message", async () => {
  const [log, warnings] = [collectLog(), processWarnings()];
  const broker = await open({ crm: handler(() => {}) }, { logger: log.logger });
  broker.on('transition', function audit() {
    JSON.parse('private');
  });
  await broker.call('crm', 'x');
  const [line] = await log.logged('error');
  expect(line).toMatchObject({
    reason: expect.stringMatching(/^SyntaxError/),
    stack: expect.stringContaining('audit'),
  });
  expect(JSON.stringify(log.lines)).not.toContain('private');
  expect(warnings()).toEqual([]);
});

test.each([
  ['throws', () => JSON.parse('{')],
  ['rejects', async () => JSON.parse('{')],
])('a logger that %s harms nothing, and gives one process warning', async (_, fail) => {
  const warnings = processWarnings();
  const logger = { debug: fail, info: fail, warn: fail, error: fail };
  const broker = await open({ crm: refusing(), other: handler(() => 'ok') }, { logger });
  for (const body of range(1, 3)) expect((await sendAndSettle(broker, 'crm', body)).state).toBe('faulted');
  expect((await broker.call('other', 'x')).text()).toBe('ok');
  expect(warnings()).toEqual([expect.stringMatching(/^The logger has failed/)]);
});

test('a logger that lacks a method is refused', async () => {
  await expect(open({}, { logger: { info() {} } })).rejects.toThrow(
    'logger: expected a logger such as pino(), with the methods debug, info, warn and error',
  );
});
