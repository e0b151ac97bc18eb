import { once } from 'node:events';
import { createServer, type IncomingMessage, type ServerResponse } from 'node:http';
import type { AddressInfo } from 'node:net';
import { json } from 'node:stream/consumers';

export interface Order {
  id: string;
  revision: number;
  status: string;
  customer: string;
}

/** The one customer whose orders the CRM refuses, so that there are dead letters to look at. */
export const UNKNOWN_CUSTOMER = 'C-404';

/** A receiver that knows nothing of versions: it keeps whatever it is sent last. */
export class Crm {
  down = false;
  /** The longest time that the CRM takes to handle an order. */
  slowMs = 0;
  onSwitch = (): void => {};
  readonly orders = new Map<string, Order>();
  /** How often it was sent an older revision after a newer one. */
  regressions = 0;
  readonly #server = createServer((request, response) =>
    this.#answer(request, response).catch(() => response.destroy()),
  );

  async start(): Promise<string> {
    await once(this.#server.listen(0, '127.0.0.1'), 'listening');
    return `http://127.0.0.1:${(this.#server.address() as AddressInfo).port}`;
  }

  stop(): void {
    this.#server.close().closeAllConnections();
  }

  switch(down: boolean): void {
    this.down = down;
    this.onSwitch();
  }

  async #answer(request: IncomingMessage, response: ServerResponse): Promise<void> {
    const reply = (status: number, body: object) =>
      void response.writeHead(status, { 'content-type': 'application/json' }).end(JSON.stringify(body));
    if (request.method === 'POST' && (request.url === '/down' || request.url === '/up')) {
      this.switch(request.url === '/down');
      return reply(200, { down: this.down });
    }
    const { order } = (await json(request)) as { order: Order };
    if (this.slowMs > 0) await new Promise((resolve) => setTimeout(resolve, this.slowMs * Math.random()));
    if (this.down) return reply(503, { error: 'Down for maintenance' });
    if (order.customer === UNKNOWN_CUSTOMER)
      return reply(422, { error: `There is no customer ${order.customer}` });
    if (order.revision < (this.orders.get(order.id)?.revision ?? 0)) this.regressions++;
    this.orders.set(order.id, order);
    reply(200, { saved: order.id, revision: order.revision });
  }
}
