import { afterAll, beforeAll, expect, onTestFinished } from 'vitest';
import { handler, reject } from '../../src/index.js';
import { serve, TOKEN } from '../server/serve.js';
import { launch } from './chromium.js';

let browser: Awaited<ReturnType<typeof launch>>;
beforeAll(async () => {
  browser = await launch();
});
afterAll(() => browser?.close());

/** A page with no history. Its test fails if it throws, breaks its content policy or calls another origin. */
export async function visit(address, options = {}) {
  const context = await browser.newContext({ viewport: { width: 1360, height: 900 }, ...options });
  const page = await context.newPage();
  page.setDefaultTimeout(20_000);
  const problems = [];
  const checkHost = (url) => new URL(url).host === new URL(address).host || problems.push(`It called ${url}`);
  page.on('request', (request) => checkHost(request.url()));
  page.on('websocket', (socket) => checkHost(socket.url()));
  page.on('pageerror', (error) => problems.push(error.message));
  await page.exposeFunction('reportViolation', (directive) => problems.push(`It broke ${directive}`));
  await page.addInitScript(() =>
    addEventListener('securitypolicyviolation', (event) => reportViolation(event.violatedDirective)),
  );
  onTestFinished(async () => {
    await context.close();
    expect(problems).toEqual([]);
  });
  await page.goto(address);
  return Object.assign(page, { problems });
}

/** Signed in and connected. */
export async function consoleAt(url, fragment = '#/', options = {}) {
  const page = await visit(`${url}/#token=${TOKEN}`, options);
  await page.locator('.connection.on').waitFor();
  await show(page, fragment);
  return page;
}

export const show = (page, fragment) => page.evaluate((hash) => location.assign(hash), fragment);

/** The text of all that matches, for a matcher that is tried until it holds. */
export const texts = (page, selector) => expect.poll(() => page.locator(selector).allTextContents());

export const text = (page, selector) =>
  expect.poll(async () => (await page.locator(selector).allTextContents()).join('\n'));

export const button = (within, name) => within.getByRole('button', { name, exact: true });

/** A list stands still while the pointer is over it. */
export const pointAway = (page) => page.mouse.move(0, 0);

export const countOn = (state, machine = 'message') =>
  `.statechart:has(#${machine}-arrow) [data-state=${state}] .count`;

/** A broker whose `crm` rejects a body that has a `code`, until the test mends it. */
export async function serveCrm(settings = {}) {
  const crm = { isMended: false };
  const answer = ({ body }) =>
    body.code && !crm.isMended ? reject('No such customer.', { code: body.code }) : { saved: true };
  const destinations = { crm: handler(answer) };
  return { ...(await serve(destinations, settings)), crm, destinations };
}
