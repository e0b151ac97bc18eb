import { join } from 'node:path';
import { expect, test } from 'vitest';
import { connect } from '../../src/client/index.js';
import { handler, http, LastwordError, openBroker, soap } from '../../src/index.js';
import { open, tempFolder } from '../support/broker.js';

const url = 'https://crm.example/';
const run = () => {};

async function errorOf(use) {
  const broker = await open({ crm: handler(run) });
  const error = await (async () => use(broker))().catch((thrown) => thrown);
  expect(error).toBeInstanceOf(LastwordError);
  // A refusal is the caller's problem, and must not stop the broker.
  expect((await broker.call('crm', 'x')).status).toBe(200);
  return error;
}

test('a destination named __proto__ is refused, not dropped', async () => {
  const destinations = { ['__proto__']: handler(run) };
  await expect(openBroker({ path: tempFolder(), destinations })).rejects.toThrow('__proto__');
});

const typo = { typo: 1 };

test.each([
  ['openBroker', () => openBroker({ path: tempFolder(), destinations: {}, ...typo })],
  ['http', () => http({ url, ...typo })],
  ['retry', () => http({ url, retry: typo })],
  ['breaker', () => http({ url, breaker: typo })],
  ['rateLimit', () => http({ url, rateLimit: { max: 1, ...typo } })],
  ['keyHeader', () => http({ url, keyHeader: typo })],
  ['handler', () => handler(run, typo)],
  ['call', (broker) => broker.call('crm', 'x', typo)],
  ['settled', (broker) => broker.settled('id', typo)],
  ['idle', (broker) => broker.idle(typo)],
  ['list', (broker) => broker.list(typo)],
  ['cancel', (broker) => broker.cancel(typo)],
  ["redrive's filter", (broker) => broker.redrive(typo)],
  ["redrive's options", (broker) => broker.redrive({}, typo)],
  ['configure', (broker) => broker.destination('crm').configure(typo)],
  ['transitions', (broker) => broker.transitions(typo)],
  ['close', (broker) => broker.close(typo)],
])('an unknown option of %s is an error that names it', async (_, use) => {
  expect(await errorOf(use)).toMatchObject({
    code: 'invalid_option',
    message: expect.stringMatching(/unknown option "typo"\. The options are: \w/),
  });
});

test.each([
  ['concurrency', () => handler(run, { concurrency: 0 })],
  ['timeoutMs', () => handler(run, { timeoutMs: '30s' })],
  ['retry.attempts', () => handler(run, { retry: { attempts: 1.5 } })],
  ['retry.jitter', () => handler(run, { retry: { jitter: 2 } })],
  ['rateLimit', () => handler(run, { rateLimit: 10 })],
  ['method', () => http({ url, method: 'SEND' })],
  ['path', () => openBroker({ destinations: {} })],
  ['retentionMs', () => openBroker({ path: tempFolder(), destinations: {}, retentionMs: -1 })],
  ['destinations.crm', () => openBroker({ path: tempFolder(), destinations: { crm: { url } } })],
])('a bad %s is an error that names the field', async (field, use) => {
  expect(await errorOf(use)).toMatchObject({
    code: 'invalid_option',
    message: expect.stringContaining(`${field}: `),
  });
});

test.each([
  ['call', (broker) => broker.call('crn', 'x')],
  ['list', (broker) => broker.list({ destination: 'crn' })],
  ['entity', (broker) => broker.entity('crn', 'a')],
  ['redrive', (broker) => broker.redrive({ destination: 'crn' })],
  ['destination', (broker) => broker.destination('crn')],
  ['transitions', (broker) => broker.transitions({ destination: 'crn' })],
])('an unknown destination in %s is an error that lists the known ones', async (_, use) => {
  expect(await errorOf(use)).toMatchObject({
    code: 'unknown_destination',
    message: expect.stringMatching(/"crn".*"crm"/),
  });
});

const opening = (options) => openBroker({ path: tempFolder(), destinations: {}, ...options });
const selecting = (entity) => async () =>
  (await open({ crm: handler(run, { entity }) })).send('crm', { order: { id: 1 } });

test.each([
  ['a near name', () => http({ url, retries: 3 }), /"retries"\. Did you mean "retry"\? The options are: /],
  [
    'a misspelt required name',
    () => http({ uri: url }),
    /^http\(\): unknown option "uri"\. Did you mean "url"\?/,
  ],
  ['a missing option', () => openBroker({ destinations: {} }), /path: is required, unless there is a store/],
  ['callback: true', () => http({ url, callback: true }), /an object such as \{ timeoutMs: 60_000 \}/],
  ['a selector with dots', selecting('order.id'), /joined by "\/", as in "order\/id"/],
  ['a JSONPath', selecting('$.order.id'), /joined by "\/", as in "order\/id"/],
  ['a selector in the wrong case', selecting('order/ID'), /case-sensitive, and start below the root/],
  [
    'a promise as body',
    (broker) => broker.send('crm', Promise.resolve(1)),
    /^The body is a promise: await it\.$/,
  ],
  ['a promise given to connect', () => connect(Promise.resolve({})), /a promise: await it/],
  ['settled with no id', (broker) => broker.settled(undefined), /Was send\(\) awaited\?$/],
  ['get with no id', (broker) => broker.get(undefined), /Was send\(\) awaited\?$/],
  [
    'a callbackUrl with no scheme',
    () => opening({ callbackUrl: 'broker.example' }),
    /starts with http:\/\/ or/,
  ],
  [
    'a wsdl with no scheme',
    () => opening({ destinations: { erp: soap({ wsdl: 'erp.example/a?wsdl' }) } }),
    /starts with http:\/\/ or/,
  ],
])('the error for %s says what to do', async (_, use, advice) => {
  expect((await errorOf(use)).message).toMatch(advice);
});

test('openBroker makes a folder that is missing', async () => {
  await using broker = await openBroker({
    path: join(tempFolder(), 'var', 'data'),
    destinations: { crm: handler(() => 'ok') },
  });
  expect((await broker.call('crm', 'x')).text()).toBe('ok');
});

test.each([
  ['', 'a name of 1 to 1024 bytes'],
  ['..', 'a name that can stand in a URL'],
])('a destination named "%s" is refused with the cause', async (name, cause) => {
  const { message } = await errorOf(() => opening({ destinations: { [name]: handler(run) } }));
  expect(message).toContain(`destinations: expected ${cause}`);
});

test.each([
  [() => http({ url: undefined }), 'or a function of the message, but it is undefined.'],
  [() => http(url), 'http(): expected an object such as { url }.'],
  [(broker) => broker.listen(0), 'listen(): expected an object such as { port: 7447 }.'],
  [() => http({ url, entity: '//order/id' }), 'entity: expected names joined by single slashes'],
])('an argument in another form is refused with an example (%#)', async (use, message) => {
  expect((await errorOf(use)).message).toContain(message);
});
