import { mkdtemp, rm } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { createInterface } from 'node:readline';
import { setTimeout } from 'node:timers/promises';
import { plural } from '../../model/words.js';
import { nextSignal } from '../signals.js';
import { Crm, UNKNOWN_CUSTOMER } from './crm.js';
import { Shop } from './shop.js';
import { tellStory } from './story.js';

const UPDATE_EVERY_MS = 150;

export async function demo({ port = 0, check }: { port?: number; check?: boolean }): Promise<void> {
  const stopSignal = check ? undefined : nextSignal();
  const path = await mkdtemp(join(tmpdir(), 'lastword-demo-'));
  const [crm, shop] = [new Crm(), new Shop()];
  const crmUrl = await crm.start();
  try {
    await shop.start(path, crmUrl);
    await tellStory(shop, crm, () => shop.broker.close().then(() => shop.start(path, crmUrl)));
    checkOrders(shop, crm);

    const { url, token } = await shop.broker.listen({ port });
    console.log(`\nThe console: ${url}/#token=${token}`);
    await (stopSignal ? sendUntil(stopSignal, shop, crm, crmUrl) : sendThroughOutage(shop, crm));
  } finally {
    await shop.broker?.close();
    crm.stop();
    await rm(path, { recursive: true });
  }
}

async function sendUntil(stopSignal: Promise<unknown>, shop: Shop, crm: Crm, crmUrl: string): Promise<void> {
  console.log(
    'Orders now keep coming. Press Enter to take the CRM down or bring it back, and Ctrl-C to stop.',
  );
  console.log(`From another terminal: curl -X POST ${crmUrl}/down (or /up)`);
  crm.slowMs = 400;
  crm.onSwitch = () =>
    console.log(crm.down ? 'The CRM is down. Watch the backlog and the breaker.' : 'The CRM is back.');
  const keys = createInterface({ input: process.stdin }).on('line', () => crm.switch(!crm.down));
  let stopped = false;
  void stopSignal.then(() => {
    stopped = true;
  });
  while (!stopped) await Promise.all([shop.sendUpdate(), setTimeout(UPDATE_EVERY_MS)]);
  keys.close();
}

async function sendThroughOutage(shop: Shop, crm: Crm): Promise<void> {
  for (const down of [false, true, false]) {
    crm.down = down;
    for (let count = 0; count < 100; count++) await shop.sendUpdate();
  }
  await shop.broker.idle();
  checkOrders(shop, crm);
}

function checkOrders({ newest }: Shop, { orders, regressions }: Crm): void {
  const expected = [...newest.values()].filter(({ customer }) => customer !== UNKNOWN_CUSTOMER);
  const behind = expected.filter(({ id, revision }) => orders.get(id)?.revision !== revision);
  if (behind.length > 0 || regressions > 0) {
    throw new Error(
      `The CRM is behind on ${plural(behind.length, 'order')}, and went back ${plural(regressions, 'time')}.`,
    );
  }
  console.log(
    `\nChecked: the CRM has the newest version of each of its ${expected.length} orders, and never went back.`,
  );
}
