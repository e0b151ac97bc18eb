import { expect, test } from 'vitest';
import { handler, http, reject } from '../../src/index.js';
import { open, tempFolder } from '../support/broker.js';
import { receiver } from '../support/receiver.js';
import { cells, destinations, lines, order, served, start, values } from './command.js';

/** One message each that is delivered, faulted and pending. */
async function busy() {
  const server = await served();
  const { broker } = server;
  const good = await broker.settled((await broker.send('crm', order('good', 2))).id);
  const bad = await broker.settled((await broker.send('crm', order('bad'))).id);
  const late = await broker.send('plain', 'later', { delayMs: 30 * 86_400_000 });
  return { ...server, good, bad, late };
}

test('ls prints a table, newest first, that says why a message is not delivered', async () => {
  const { lastword, good, bad, late } = await busy();
  const { stdout } = await lastword(['ls']);
  const age = expect.stringMatching(/^[\d.]+m?s$/);
  expect(cells(stdout)).toEqual([
    ['ID', 'DESTINATION', 'ENTITY', 'VERSION', 'STATE', 'ATTEMPTS', 'AGE', 'NOTE'],
    [late.id, 'plain', 'pending', '0', age, 'delay ends in 30d'],
    [bad.id, 'crm', 'bad', '1', 'faulted', '1', age, `rejected (E42): ${bad.fault.reason}`],
    [good.id, 'crm', 'good', '2', 'delivered', '1', age],
  ]);
  const columns = lines(stdout).map((line) => line.search(/STATE|pending|faulted|delivered/));
  expect(new Set(columns).size).toBe(1);
});

test('ls filters, and says so when nothing matches', async () => {
  const { lastword, good, bad } = await busy();
  const { stdout } = await lastword(['ls', '--json', '--oldest', '-s', 'faulted,delivered', '--since', '1h']);
  expect(values(stdout).map(({ id }) => id)).toEqual([good.id, bad.id]);
  expect(await lastword(['ls', '--code', 'E1'])).toMatchObject({
    code: 0,
    stdout: '',
    stderr: 'No messages match.\n',
  });
});

test('ls warns when it stops at the limit, and with --limit 0 reads every page', async () => {
  const { broker, lastword } = await served();
  await broker.destination('plain').pause();
  const sent = await broker.sendMany(Array(1200).fill({ destination: 'plain', body: 'x' }));
  const some = await lastword(['ls', '--json']);
  expect(lines(some.stdout)).toHaveLength(50);
  expect(some.stderr).toContain('There are more');
  const all = await lastword(['ls', '--json', '--oldest', '--limit', '0']);
  expect(values(all.stdout).map(({ id }) => id)).toEqual(sent.map(({ id }) => id));
});

test('show prints the attempts as a timeline, then the body and the reply', async () => {
  const answers = [{ status: 503, body: 'Down' }, { body: 'Booked' }];
  const { url } = await receiver(() => answers.shift());
  const { broker, lastword } = await served({}, { crm: http({ url, retry: { delayMs: 1 } }) });
  const xml = '<?xml version="1.0" encoding="ISO-8859-1"?>\n<a>Müller</a>\n';
  const { id } = await broker.send('crm', Buffer.from(xml, 'latin1'));
  await broker.settled(id);

  const { stdout } = await lastword(['show', id]);
  const [facts, timeline, body, reply] = stdout.split('\n\n');
  expect(facts).toMatch(/^State +delivered$/m);
  expect(
    cells(`${timeline}\n`).map(([, event, outcome, , detail]) => [event, outcome, detail].join(' ').trim()),
  ).toEqual([
    'EVENT OUTCOME DETAIL',
    'accepted',
    'attempt 1 transient HTTP 503: Down',
    expect.stringMatching(/^attempt 2 success HTTP 200/),
    'delivered',
  ]);
  expect(body).toMatch(/^Body \(application\/xml\).*\n.*\n {2}<a>Müller<\/a>$/);
  expect(reply).toMatch(/^Reply \(status 200\), 6 bytes\ndate: .*\n {2}Booked\n$/);
});

test('show takes a body for text if it is cut inside a character, and not if it ends in half of one', async () => {
  const { broker, lastword } = await served();
  const shown = async (body) => (await lastword(['show', (await broker.send('plain', body)).id])).stdout;
  expect(await shown('€'.repeat(5000))).toContain('€€€…');
  expect(await shown(Buffer.from('a€').subarray(0, -1))).toContain('(not text)');
});

test('show --json has the body exactly, and an unknown id exits with 1', async () => {
  const { lastword, good } = await busy();
  const { stdout } = await lastword(['show', good.id, '--json']);
  expect(values(stdout)).toMatchObject([{ id: good.id, body: { text: order('good', 2) } }]);
  expect(await lastword(['show', 'nope'])).toMatchObject({
    code: 1,
    stderr:
      'lastword: There is no message "nope". If that is an entity, "lastword ls --entity" finds its messages.\n',
  });
});

test('stats counts each destination, as a table or as JSON', async () => {
  const { broker, lastword } = await busy();
  expect(
    cells((await lastword(['stats'])).stdout)
      .slice(0, 3)
      .map((row) => row.join(' ')),
  ).toEqual([
    'DESTINATION HEALTH PENDING SENDING RETRYING AWAITING DELIVERED FAULTED SUPERSEDED CANCELLED OLDEST STUCK',
    'crm ok 0 0 0 0 1 1 0 0',
    'plain ok 1 0 0 0 0 0 0 0',
  ]);
  expect(values((await lastword(['stats', '--json'])).stdout)).toEqual([await broker.stats()]);
});

test('tail prints the transitions that match, and stops after --count', async () => {
  const { lastword, bad } = await busy();
  const { code, stdout } = await lastword(['tail', '--after', '0', '--state', 'faulted', '--count', '1']);
  expect(code).toBe(0);
  expect(cells(stdout)).toEqual([
    ['6', expect.any(String), 'sending → faulted', bad.id, 'crm bad v1', 'rejected: E42'],
  ]);
});

test('tail ends quietly when its reader has gone', async () => {
  const { child, ended } = (await busy()).start(['tail', '--after', '0']);
  child.stdout.destroy();
  expect(await ended).toMatchObject({ code: 0, stderr: '' });
});

test('tail sees every transition once across a restart, those that it was away for included', async () => {
  const path = tempFolder();
  const first = await open(destinations, { path });
  const { url, token } = await first.listen({ port: 0 });
  await first.call('plain', 'before');
  const tail = start(['tail', '--json', '--after', '0', '--count', '9', '--url', url, '--token', token]);
  await tail.printed(/"delivered"/);
  await first.close();
  await tail.printed(/connection is lost/, 'stderr');

  const second = await open(destinations, { path });
  await second.call('plain', 'while away');
  await second.listen({ port: Number(new URL(url).port), token });
  await tail.printed(/Connected again/, 'stderr');
  await second.call('plain', 'after');
  const { code, stdout } = await tail.ended;
  expect(code).toBe(0);
  expect(values(stdout).map(({ seq }) => seq)).toEqual([1, 2, 3, 4, 5, 6, 7, 8, 9]);
});

test('escape sequences in an entity, a body and a fault stay text, and --json keeps their value', async () => {
  const text = 'a\x1b[2J\x9b\r\u202e\nb';
  const { broker, lastword } = await served({}, { crm: handler(() => reject(text, { code: text })) });
  const sent = await lastword(['send', 'crm', '--wait', '--entity', text, '-t', 'text/plain'], text);
  const [{ id }] = (await broker.list()).items;
  const commands = [['ls'], ['show', id], ['tail', '--after', '0', '--count', '3'], ['show', id, '--json']];
  const results = await Promise.all(commands.map((args) => lastword(args)));

  for (const { stdout, stderr } of [sent, ...results]) {
    expect(stdout + stderr).toContain('a\\u001b[2J\\u009b');
    expect((stdout + stderr).replaceAll('\n', '')).not.toMatch(/[\p{Cc}\u202e]/u);
    expect(stdout + stderr).not.toMatch(/^b/m);
  }
  expect(values(results.at(-1).stdout)).toMatchObject([
    { entity: text, body: { text }, fault: { reason: text } },
  ]);
});
