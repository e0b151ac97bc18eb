import { expect, test } from 'vitest';
import { http } from '../../src/index.js';
import { receiver } from '../support/receiver.js';
import { cells, order, served, values } from './command.js';

const xml = (encoding) =>
  `<?xml version="1.0" encoding="${encoding}"?>\r\n<order><id>Müller</id><rev>7</rev></order>\r\n`;

test('each file, and "-" for standard input, becomes a message whose id is printed', async () => {
  const { broker, lastword, keys } = await served({ 'a.json': order('a'), 'b.xml': xml('UTF-8') });
  const { code, stdout } = await lastword(['send', 'crm', 'a.json', '-', 'b.xml'], order('piped', 2));
  expect(code).toBe(0);
  expect(await keys()).toEqual(['a 1', 'piped 2', 'Müller 7']);
  const { items } = await broker.list({ order: 'oldest' });
  expect(cells(stdout).map(([id]) => id)).toEqual(items.map(({ id }) => id));
});

test('files in any encoding give the same entity and version, and arrive byte for byte', async () => {
  const files = {
    'bom.json': Buffer.from(`\uFEFF${order('Müller', 7)}\r\n`),
    'utf16.json': Buffer.from(`\uFEFF${order('Müller', 7)}`, 'utf16le'),
    'utf16le.xml': Buffer.from(`\uFEFF${xml('UTF-16')}`, 'utf16le'),
    'utf16be.xml': Buffer.from(`\uFEFF${xml('UTF-16')}`, 'utf16le').swap16(),
    'latin1.xml': Buffer.from(xml('ISO-8859-1'), 'latin1'),
  };
  const { url, requests } = await receiver();
  const crm = http({ url, entity: 'order/id', version: 'order/rev', ordering: 'fifo' });
  const { lastword, keys } = await served(files, { crm });
  expect(await lastword(['send', 'crm', '--wait', ...Object.keys(files)])).toMatchObject({ code: 0 });
  expect(await keys()).toEqual(Array(5).fill('Müller 7'));
  expect(requests.map(({ bytes }) => bytes)).toEqual(Object.values(files));
});

test('options reach the message, and --version is the version of the message', async () => {
  const { broker, lastword } = await served();
  const options =
    '--entity 4711 --version 3 --partial --at 2999-01-01T00:00:00Z --expires 2999-01-02T01:00:00+01:00';
  const { stdout } = await lastword(['send', 'plain', '--json', ...options.split(' ')], 'some text');
  const [receipt] = values(stdout);
  expect(receipt).toEqual({ id: expect.any(String), state: 'pending', duplicate: false });
  expect(await broker.get(receipt.id)).toMatchObject({
    entity: '4711',
    version: '3',
    partial: true,
    dueAt: Date.UTC(2999, 0, 1),
    expiresAt: Date.UTC(2999, 0, 2),
  });
});

test('--wait prints the reply to a request that had the given headers and content type', async () => {
  const { url, requests } = await receiver(() => ({ body: 'Booked.\n' }));
  const { lastword } = await served({}, { crm: http({ url }) });
  const args = ['send', 'crm', '--wait', '-t', 'text/csv', '-H', 'X-Plant: 10', '-H', 'X-Time: 09:00'];
  const { code, stdout } = await lastword(args, 'a,b');
  expect(code).toBe(0);
  expect(stdout).toMatch(/^\S+ {2}delivered\n {2}Booked\.\n$/);
  expect(requests[0].headers).toMatchObject({
    'content-type': 'text/csv',
    'x-plant': '10',
    'x-time': '09:00',
  });
});

test('--wait reports every message, and exits with 4 if one is not delivered', async () => {
  const { lastword } = await served({ 'bad.json': order('bad'), 'good.json': order('good') });
  const { code, stdout, stderr } = await lastword([
    'send',
    'crm',
    'bad.json',
    'good.json',
    '--wait',
    '--json',
  ]);
  expect(code).toBe(4);
  expect(values(stdout)).toMatchObject([
    { state: 'faulted', fault: { kind: 'rejected', code: 'E42' } },
    { state: 'delivered', reply: { text: '{"ok":true}' } },
  ]);
  expect(stderr).toContain('No such customer.');
});

test.each([
  ['a missing file', 'crm a.json b.json', '', 2, 'There is no file "b.json".'],
  ['a folder', 'crm a.json .', '', 2, '"." is a folder.'],
  ['a body in place of a file', 'crm {"a":1}', '', 2, 'pipe it in'],
  ['--from-line on a whole file', 'crm a.json --from-line 2', '', 2, 'Add --lines.'],
  [
    'a misspelt destination',
    'crn a.json',
    '',
    1,
    'lastword: No destination "crn" is configured. Did you mean "crm"?',
  ],
  ['an empty pipe', 'plain', '', 1, 'stdin: The body is empty.'],
  ['JSON Lines without --lines', 'crm', `${order('a')}\n${order('b')}`, 1, 'add --lines'],
  ['a body that a selector misses', 'crm', '{}', 1, 'stdin: The entity selector "order/id" matches nothing'],
  ['an oversized body', 'plain', 'x'.repeat(17 * 2 ** 20), 1, 'over the limit'],
])('%s is refused by name, and nothing is sent', async (_, line, input, code, cause) => {
  const { lastword, keys } = await served({ 'a.json': order('a') });
  expect(await lastword(['send', ...line.split(' ')], input)).toMatchObject({
    code,
    stderr: expect.stringContaining(cause),
  });
  expect(await keys()).toEqual([]);
});
