import { existsSync } from 'node:fs';
import { createRequire } from 'node:module';
import { join } from 'node:path';
import { pathToFileURL } from 'node:url';
import { expect, test } from 'vitest';
import { stocked } from '../store/files.js';
import { open } from '../support/broker.js';
import { receiver } from '../support/receiver.js';
import { folderOf, lines, run, values } from './command.js';
import { config, project, projectWith, SERVE, serve, token } from './project.js';

/** Whether a change of health is logged depends on how long the server runs after it. */
const withoutHealth = (log) => log.replace(/^.*(Z {2}Health: |"event":"health").*\n/gm, '');

test('the config in --help works, and the token that is generated is printed for the other commands', async () => {
  const [example] = /import .*\}\);/s.exec((await run(['serve', '--help'])).stdout);
  const { printed, url } = await serve(project({ 'lastword.config.mjs': example }), [], {});
  const [, generated] = await printed(new RegExp(`export LASTWORD_URL=${url} LASTWORD_TOKEN=(\\S+)\n`));
  const { stdout } = await run(['stats'], { env: { LASTWORD_URL: url, LASTWORD_TOKEN: generated } });
  expect(stdout).toMatch(/^crm +ok/m);
});

test("the config's token wins over the variable, neither is logged, and its path starts from its folder", async () => {
  const cwd = project({ 'etc/broker.js': config(`listen: { token: '${token}', readToken: 'read-token' }`) });
  const { client, stop } = await serve(cwd, ['--config', 'etc/broker.js', '--json'], {
    env: { LASTWORD_TOKEN: 'other-token' },
  });
  expect(await client.stats()).toEqual({});
  const { code, stdout, stderr } = await stop('SIGINT');
  expect(code).toBe(0);
  expect(values(stdout).map(({ event }) => event)).toEqual(['listening', 'stopping', 'stopped']);
  expect(stdout + stderr).not.toContain('-token');
  expect(existsSync(join(cwd, 'etc/data'))).toBe(true);
});

test('each fault is one line of the log, whatever its entity holds, and the token is in none', async () => {
  const crm = `handler(({ body }) => body === 'bad' ? reject('No.', { code: 'E42' }) : 'ok')`;
  const { client, stop, url } = await serve(projectWith(`destinations: { crm: ${crm} }`));
  await client.call('crm', 'good');
  const { id } = await client.send('crm', 'bad', { entity: 'a\n\x1b[2J' });
  await client.settled(id);
  const { stdout, stderr } = await stop();
  expect(lines(withoutHealth(stdout)).map((line) => line.replace(/^\S+Z {2}/, ''))).toEqual([
    `Listening on ${url}, with the console at ${url}/`,
    `Faulted: ${id} to crm, entity a\\u000a\\u001b[2J (rejected: E42)`,
    expect.stringMatching(`^Warning: Message ${id} to "crm" is faulted`),
    'Stopping on SIGTERM',
    'Stopped',
  ]);
  expect(stderr).toBe('');
});

test.each([[[]], [['--json']]])(
  'with %j, alerts are logged once each and with no body, and reach their destination',
  async (args) => {
    const cwd = projectWith(`destinations: {
    crm: handler(({ body }) => body === 'good' ? 'ok' : reject(body, { code: 'E42' }), { stuckAfterMs: 3_600_000, alerts: 'pager' }),
    pager: handler(({ body }) => console.error(body.type)),
  }`);
    const { client, stop, printed } = await serve(cwd, args);
    expect((await client.destination('crm').settings).stuckAfterMs).toBe(3_600_000);
    await client.settled((await client.send('crm', 'private', { entity: 'a\n' })).id);
    await client.destination('crm').configure({ stuckAfterMs: 1 });
    await printed(/^stuck/, 'stderr');
    await client.cancel({});
    await printed(/^unstuck/m, 'stderr');
    const { stdout, stderr } = await stop();

    const alert = { destination: 'crm', entity: 'a\n', since: expect.stringMatching(/Z$/), code: 'E42' };
    const [logged, expected] =
      args.length > 0
        ? [
            values(withoutHealth(stdout)),
            [
              { event: 'stuck', ...alert },
              { event: 'unstuck', ...alert },
            ],
          ]
        : [
            lines(withoutHealth(stdout)),
            [/ Stuck: crm, entity a\\u000a, since \S+Z \(E42\)$/, / Unstuck: crm, entity a\\u000a$/].map(
              (line) => expect.stringMatching(line),
            ),
          ];
    expect(logged.slice(3, -2)).toMatchObject(expected);
    expect(stdout).not.toContain('private');
    expect(stderr).toBe('stuck\nunstuck\n');
  },
);

test('a change of health is a line of the log', async () => {
  const { client, printed } = await serve(projectWith('destinations: { crm: handler(() => {}) }'));
  await client.destination('crm').pause();
  expect((await printed(/Health: .*\n/))[0]).toBe('Health: crm is paused, and was ok\n');
});

test("a logger in the config file gets the broker's lines in place of standard output, and never the token", async () => {
  const pino = `(await import('${pathToFileURL(createRequire(import.meta.url).resolve('pino'))}')).default`;
  const cwd = projectWith(
    `logger: ${pino}(process.stderr), destinations: { crm: handler(() => reject('No.')) }`,
  );
  const { client, stop } = await serve(cwd, ['--json']);
  const { id } = await client.settled((await client.send('crm', 'x')).id);
  const { stdout, stderr } = await stop();
  expect(values(stdout).map(({ event }) => event)).toEqual(['listening', 'stopping', 'stopped']);
  expect(values(stderr)[0]).toMatchObject({ level: 50, event: 'faulted', id, destination: 'crm' });
  expect(stderr).not.toContain(token);
});

test('a backlog for a destination that the config file has lost is a warning in the log', async () => {
  const cwd = projectWith('');
  await stocked(2, { path: join(cwd, 'data') });
  const { stdout, stderr } = await (await serve(cwd, ['--json'])).stop();
  expect(values(stdout).filter(({ event }) => event === 'warning')).toMatchObject([
    { code: 'destination_missing', destination: 'crm', reason: expect.stringContaining('2 unsettled') },
  ]);
  expect(stderr).toBe('');
});

/** A server with one attempt under way, which the test answers or not. */
async function attempting() {
  const crm = await receiver(() => {});
  const cwd = projectWith(
    `graceMs: 60_000, destinations: { crm: http({ url: '${crm.url}', idempotent: false }) }`,
  );
  const server = await serve(cwd);
  const { id } = await server.client.send('crm', 'x');
  const { response } = await crm.request();
  return { ...server, cwd, id, response };
}

test('on SIGTERM an attempt that is under way finishes and is recorded', async () => {
  const { stop, printed, response, cwd, id } = await attempting();
  const ended = stop();
  await printed(/Stopping on SIGTERM/);
  response.end();
  expect(await ended).toMatchObject({ code: 0 });
  const broker = await open({}, { path: join(cwd, 'data') });
  expect((await broker.get(id)).state).toBe('delivered');
});

test('a second signal ends it at once, and the next start logs the fault of the attempt that was cut off', async () => {
  const { stop, printed, cwd, id } = await attempting();
  void stop();
  await printed(/Stopping/);
  expect(await stop()).toMatchObject({ signal: 'SIGTERM' });
  const next = await serve(cwd, ['--json']);
  await next.client.settled(id);
  const faults = values((await next.stop()).stdout).filter(({ event }) => event === 'faulted');
  expect(faults).toMatchObject([
    { id, destination: 'crm', reason: expect.stringContaining('outcome_unknown') },
  ]);
});

test('a port that is taken exits with 1', async () => {
  const { port } = new URL((await receiver()).url);
  const { code, stderr } = await run(['serve', '--port', port], { cwd: projectWith('') });
  expect(code).toBe(1);
  expect(stderr).toContain(`Cannot listen on 127.0.0.1:${port}`);
  expect(stderr).toContain('"--port 0" takes any free port.');
});

test.each(['', 'async'])('an onStart that fails stops it, with 1 and the reason (%s)', async (kind) => {
  const cwd = projectWith(`${kind} onStart() { throw new Error('No such table'); }`);
  expect(await run(SERVE, { cwd })).toMatchObject({
    code: 1,
    stderr: 'lastword: lastword.config.js: onStart failed: No such table\n',
  });
});

test.each([
  ['is missing', () => project({}), /There is no .*lastword\.config\.mjs.*--config.*lastword init/],
  ['has an onStart that is no function', () => projectWith('onStart: 1'), /onStart: expected a function/],
  ['has a syntax error', () => projectWith('oops: ('), /lastword\.config\.js: .*node --check/],
  ['exports nothing', () => project({ 'lastword.config.js': '' }), /no object as its default export/],
  ['cannot find the package', () => folderOf({ 'lastword.config.mjs': config('') }), /Install lastword/],
  [
    'is taken for CommonJS',
    () => project({ 'package.json': '{"type":"commonjs"}', 'lastword.config.js': config('') }),
    /extension \.mjs/,
  ],
  [
    'is CommonJS in a package of ES modules',
    () => project({ 'package.json': '{"type":"module"}', 'lastword.config.js': 'module.exports = {};' }),
    /ES module scope\. Use "import" and "export default"/,
  ],
  [
    'has an option in the wrong place',
    () => projectWith('port: 1'),
    /unknown option "port".*listen, graceMs.* Write it as listen: \{ port: … \}/,
  ],
  ['uses a name that it lacks', () => projectWith('\nlogger: pino()'), /config\.js:4: pino is not defined/],
  [
    'has a typo in one of its destinations',
    () =>
      projectWith('destinations: {\ncrm: handler(() => {}),\nerp: handler(() => {}, { entitiy: "id" }) }'),
    /config\.js:5: handler\(\): unknown option "entitiy"/,
  ],
  [
    'takes a URL from a variable that is not set',
    () => projectWith('destinations: { crm: http({ url: process.env.UNSET }) }'),
    /url: expected a URL.* Is an environment variable not set\?/,
  ],
  [
    "takes a sender's token from a variable that is not set",
    () => projectWith('listen: { senders: [{ token: process.env.UNSET, to: ["crm"] }] }'),
    /senders\.0\.token: .* Is an environment variable not set\?/,
  ],
  [
    'has a port in place of listen',
    () => projectWith('listen: 1'),
    /lastword\.config\.js: listen: expected an object such as/,
  ],
  [
    'has a plain object as a destination',
    () => projectWith('destinations: { crm: {} }'),
    /config\.js: destinations\.crm: expected what http/,
  ],
])('a config that %s exits with 2, says why, and opens no store', async (_, folder, cause) => {
  const cwd = folder();
  expect(await run(SERVE, { cwd })).toMatchObject({
    code: 2,
    stdout: '',
    stderr: expect.stringMatching(cause),
  });
  expect(existsSync(join(cwd, 'data'))).toBe(false);
});

test('a sender in the config file is logged without its token, and can send and wait with the command', async () => {
  const erp = 'the-token-of-the-erp';
  const cwd = projectWith(`destinations: { crm: handler(() => 'Booked.'), payroll: handler(() => {}) },
    listen: { senders: [{ name: 'erp', token: '${erp}', to: ['crm'] }] }`);
  const { url, stop } = await serve(cwd);
  const asErp = (...args) => run(args, { env: { LASTWORD_URL: url, LASTWORD_TOKEN: erp }, input: '{}' });
  expect(await asErp('send', 'crm', '--wait')).toMatchObject({
    code: 0,
    stdout: expect.stringMatching(/delivered.*Booked/s),
  });
  expect(await asErp('send', 'payroll')).toMatchObject({
    code: 1,
    stderr: expect.stringContaining('only to "crm"'),
  });
  expect(await asErp('ls')).toMatchObject({ code: 1, stderr: expect.stringContaining('can only send') });
  const { stdout } = await stop();
  expect(stdout).toContain(`Sender erp can post to ${url}/destinations/crm/messages\n`);
  expect(stdout).not.toContain(erp);
});

test('with a generated token and no senders, it shows how to add one', async () => {
  const { printed } = await serve(projectWith('destinations: { stock: handler(() => {}) }'), [], {});
  expect((await printed(/listen: .*\n/))[0]).toContain('to: ["stock"]');
});
