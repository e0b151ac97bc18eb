import type { Broker } from '../../broker.js';
import type { Receipt } from '../../model/message.js';
import { openBroker } from '../../open.js';
import type { Destination } from '../../transports/destination.js';
import { handler } from '../../transports/handler.js';
import { http } from '../../transports/http/http.js';
import { type Order, UNKNOWN_CUSTOMER } from './crm.js';

const STATUSES = ['created', 'confirmed', 'packed', 'shipped'];
const OPEN_ORDERS = 12;

type ShopBroker = Broker<{
  crm: Destination<{ order: Order }>;
  invoices: Destination<{ orderId: string }>;
  reports: Destination;
}>;

/** The app that embeds the broker: it makes orders and moves them on. */
export class Shop {
  /** The newest revision that was sent of each order. */
  readonly newest = new Map<string, Order>();
  broker!: ShopBroker;
  readonly #open: string[] = [];
  #lastNumber = 4712;

  async start(path: string, crmUrl: string): Promise<void> {
    const broker: ShopBroker = await openBroker({
      path,
      retentionMs: 30 * 60_000,
      destinations: {
        crm: http<{ order: Order }>({
          url: `${crmUrl}/orders`,
          entity: 'order/id',
          version: 'order/revision',
          retry: { delayMs: 500, maxDelayMs: 8000 },
          breaker: { maxDelayMs: 4000 },
        }),
        // An asynchronous service: it takes the work, and reports back a little later.
        invoices: handler<{ orderId: string }>(
          ({ id, body }) => {
            const finish = () => broker.complete(id, { invoice: `INV-${body.orderId}` }).catch(() => {});
            setTimeout(finish, 500 + 2000 * Math.random()).unref();
          },
          { entity: 'orderId', callback: { timeoutMs: 60_000 } },
        ),
        reports: handler(() => 'sent'),
      },
      schedules: {
        'sales report': { cron: '* * * * *', destination: 'reports', body: ({ at }) => ({ until: at }) },
      },
    });
    // The demo's failures are on purpose, and need no warning.
    broker.on('warning', () => {});
    this.broker = broker;
  }

  update(id: string, revision: number, idempotencyKey?: string): Promise<Receipt> {
    const customer = Number(id) % 23 === 0 ? UNKNOWN_CUSTOMER : `C-${1000 + (Number(id) % 89)}`;
    const order = { id, revision, status: STATUSES[revision - 1] as string, customer };
    if (revision > (this.newest.get(id)?.revision ?? 0)) this.newest.set(id, order);
    return this.broker.send('crm', { order }, { idempotencyKey });
  }

  /** Sends one update of a random order. Now and then the update is an old one that turns up late. */
  async sendUpdate(): Promise<void> {
    while (this.#open.length < OPEN_ORDERS) this.#open.push(String(++this.#lastNumber));
    const index = Math.floor(Math.random() * this.#open.length);
    const id = this.#open[index] as string;
    const current = this.newest.get(id)?.revision ?? 0;
    const revision = current > 1 && Math.random() < 0.15 ? current - 1 : current + 1;
    await this.update(id, revision);
    if (revision < STATUSES.length) return;
    this.#open.splice(index, 1);
    await this.broker.send('invoices', { orderId: id });
  }
}
