import { expect, test } from 'vitest';
import { transition } from '../support/broker.js';
import { order, served, values } from './command.js';

const many = (count) => Array.from({ length: count }, (_, index) => order(`Zoë ${index + 1}`));

test('a BOM, CRLF, blank lines and UTF-16 give the same messages as a clean file', async () => {
  const [first, second] = [order('Zoë', 1), order('東京', 2)];
  const windows = `\uFEFF${first}\r\n\r\n  \t\r\n${second}`;
  const files = {
    'clean.jsonl': `${first}\n${second}\n`,
    'windows.JSONL': windows,
    'utf16le.ndjson': Buffer.from(windows, 'utf16le'),
    'utf16be.jsonl': Buffer.from(windows, 'utf16le').swap16(),
  };
  const { lastword, keys } = await served(files);
  const { code, stdout, stderr } = await lastword(['send', 'crm', ...Object.keys(files)]);
  expect({ code, stdout }).toEqual({ code: 0, stdout: '' });
  expect(stderr).toBe(
    Object.keys(files)
      .map((name) => `${name}: 2 messages accepted.\n`)
      .join(''),
  );
  expect(await keys()).toEqual(Array(4).fill(['Zoë 1', '東京 2']).flat());
});

test('thousands of piped lines are accepted in order, and a second run with the same key adds none', async () => {
  const { broker, lastword } = await served();
  await broker.destination('crm').pause();
  const args = ['send', 'crm', '--lines', '--json', '--idempotency-key', 'import'];
  const input = Buffer.from(`\uFEFF${many(2500).join('\r\n')}`, 'utf16le');

  const receipts = values((await lastword(args, input)).stdout);
  const entities = await Promise.all(receipts.map(async ({ id }) => (await broker.get(id)).entity));
  expect(entities).toEqual(many(2500).map((line) => JSON.parse(line).order.id));

  const again = await lastword(args, input);
  expect(again.stderr).toBe('stdin: 2,500 messages accepted, 2,500 of them known already.\n');
  expect((await broker.stats()).crm.pending).toBe(2500);
});

test('a bad line stops the send after those before it, and --from-line carries on in the first file only', async () => {
  const { lastword, keys } = await served({
    'broken.jsonl': [order('a'), '', order('b'), '{"order":', order('d')].join('\n'),
    'mended.jsonl': [order('a'), '', order('b'), order('c'), order('d')].join('\n'),
    'next.jsonl': order('e'),
  });
  const { code, stderr } = await lastword(['send', 'crm', 'broken.jsonl']);
  expect(code).toBe(1);
  expect(stderr).toContain('broken.jsonl: 2 messages accepted.');
  expect(stderr).toMatch(
    /broken\.jsonl, line 4: The body is not valid JSON: value expected at column 10\. .*--from-line 4\./,
  );
  expect(await keys()).toEqual(['a 1', 'b 1']);

  await lastword(['send', 'crm', 'mended.jsonl', 'next.jsonl', '--from-line', '4']);
  expect(await keys()).toEqual(['a 1', 'b 1', 'c 1', 'd 1', 'e 1']);
});

test('with a key and several files, the advice is to repeat the command, since the last file alone gets other keys', async () => {
  const { lastword, keys } = await served({
    'first.jsonl': order('a'),
    'last.jsonl': [order('b'), '{"order":'].join('\n'),
  });
  const args = ['send', 'crm', 'first.jsonl', 'last.jsonl', '--idempotency-key', 'import'];
  expect((await lastword(args)).stderr).toContain('To carry on, run the same command again.');
  await lastword(args);
  expect(await keys()).toEqual(['a 1', 'b 1']);
});

test('a Latin-1 line is refused, but not a replacement character that is really in the file', async () => {
  const { lastword, keys } = await served();
  const input = Buffer.concat([
    Buffer.from(`${order('a').replace('}}', ',"note":"\uFFFD"}}')}\n`),
    Buffer.from(order('Zoë'), 'latin1'),
  ]);
  const { code, stderr } = await lastword(['send', 'crm', '--lines'], input);
  expect(code).toBe(1);
  expect(stderr).toContain('stdin, line 2: The body is not UTF-8.');
  expect(await keys()).toEqual(['a 1']);
});

test('a line is sent as it arrives, even if a character is split between two writes', async () => {
  const { broker, start, keys } = await served();
  const { child, ended } = start(['send', 'crm', '--lines']);
  const input = Buffer.from(`${order('a')}\n${order('ë')}\n`);
  const middle = input.indexOf('ë') + 1;
  child.stdin.write(input.subarray(0, middle));
  await transition(broker, { entity: 'a' });
  child.stdin.end(input.subarray(middle));
  expect(await ended).toMatchObject({ code: 0 });
  expect(await keys()).toEqual(['a 1', 'ë 1']);
});

test('every line is sent although nobody reads the receipts', async () => {
  const { broker, start } = await served({ 'all.jsonl': many(2500).join('\n') });
  await broker.destination('crm').pause();
  const { child, ended } = start(['send', 'crm', 'all.jsonl', '--json']);
  child.stdout.destroy();
  expect(await ended).toMatchObject({ code: 0 });
  expect((await broker.stats()).crm.pending).toBe(2500);
});
