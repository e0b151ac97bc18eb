// Times the console's views. Each is a fragment, and a selector that matches once its data is in the page.
import { summarise, whole } from './harness.js';

const ROUNDS = 5;

/** Milliseconds from a change of address to the frame after the view's data is in the page. */
export async function open(page, [fragment, selector]) {
  await page.evaluate(() => location.assign('#/nowhere'));
  await page.getByText('There is no such page').waitFor();
  return page.evaluate(
    async ([fragment, selector]) => {
      const start = performance.now();
      location.assign(fragment);
      while (!document.querySelector(selector)) await new Promise(requestAnimationFrame);
      await new Promise(requestAnimationFrame);
      return performance.now() - start;
    },
    [fragment, selector],
  );
}

/** The same for a shared link: from the request for the page, with its script still to be run. */
async function reload(page, [, selector]) {
  await page.reload({ waitUntil: 'commit' });
  const shown = await page.waitForFunction(
    (each) => document.querySelector(each) && performance.now(),
    selector,
  );
  return shown.jsonValue();
}

export async function timeViews(page, views) {
  console.log(
    `  ${'Load, ms'.padEnd(24)}${['reload', 'first', 'median', 'slowest'].map((title) => title.padStart(9)).join('')}`,
  );
  for (const [name, view] of Object.entries(views)) {
    const times = [];
    for (let round = 0; round < ROUNDS; round++) times.push(await open(page, view));
    const { median, max } = summarise(times);
    console.log(
      `  ${name.padEnd(24)}${[await reload(page, view), times[0], median, max].map((ms) => whole(ms).padStart(9)).join('')}`,
    );
  }
}
