import { readFileSync } from 'node:fs';
import { expect, test } from 'vitest';
import { receiver } from '../support/receiver.js';
import { run, served } from './command.js';

test('--help lists the commands and the exit codes', async () => {
  const { code, stdout } = await run(['--help']);
  expect(code).toBe(0);
  for (const name of ['serve', 'send', 'tail', 'ls', 'show', 'stats', 'redrive', 'cancel', 'pause', 'resume'])
    expect(stdout).toMatch(new RegExp(`^  ${name} `, 'm'));
  expect(stdout).toContain('3  the broker could not be reached');
});

test("a command's help names the token's variable and not its value", async () => {
  const { stdout } = await run(['send', '--help'], { env: { LASTWORD_TOKEN: 'hush-hush' } });
  expect(stdout).toContain('LASTWORD_TOKEN');
  expect(stdout).not.toContain('hush-hush');
});

test("--version prints the package's version", async () => {
  const { version } = JSON.parse(readFileSync(new URL('../../package.json', import.meta.url), 'utf8'));
  expect(await run(['--version'])).toMatchObject({ code: 0, stdout: `${version}\n` });
});

test.each([
  ['lss', 'Did you mean ls?'],
  ['ls --state failed', 'Allowed choices are pending, sending'],
  ['ls --since 2027-01-02', 'a time with an offset'],
  ['send crm --delay 5', 'a number with a unit'],
  ['send crm --header oops', '"Name: value"'],
  ['stats --token=', "Give the broker's token in LASTWORD_TOKEN"],
  ['stats --url no-scheme', 'must start with http://'],
  ['tail --after 99', "lastword: after is 99, but this store's last transition is 0"],
])('"%s" exits with 2 and says what is expected', async (line, expected) => {
  const { lastword } = await served();
  expect(await lastword(line.split(' '))).toMatchObject({
    code: 2,
    stdout: '',
    stderr: expect.stringContaining(expected),
  });
});

test('a wrong token exits with 1', async () => {
  const { lastword } = await served();
  expect(await lastword(['tail', '--token', 'wrong'])).toMatchObject({
    code: 1,
    stderr: 'lastword: The token is wrong. A generated one changes each time that the server starts.\n',
  });
});

test.each(['stats', 'tail'])('%s exits with 3 and names the address when no broker answers', async (name) => {
  const { url } = await receiver((_, response) => void response.destroy());
  const { code, stderr } = await run([name, '--url', url, '--token', 'any']);
  expect(code).toBe(3);
  expect(stderr).toContain(`No answer from the broker at ${url}`);
});
