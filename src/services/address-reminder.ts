import type { Audience } from '../engine/engine.js';
import type { CallbackEndpoint, Served } from '../engine/runtime.js';
import type { Transition } from '../model/message.js';
import { warn } from '../model/warn.js';

const LOOPBACK = ['localhost', '127.0.0.1', '[::1]'];

/** Warns, as the first callback falls due, of a `callbackUrl` on this machine that leads to none of the broker's servers. */
export class AddressReminder implements Audience {
  readonly #endpoint: CallbackEndpoint;
  #hasLooked = false;

  constructor(endpoint: CallbackEndpoint) {
    this.#endpoint = endpoint;
  }

  committed(transitions: readonly Transition[]): void {
    const { baseUrl, servers } = this.#endpoint;
    if (this.#hasLooked || !baseUrl || !transitions.some(({ to }) => to === 'awaiting')) return;
    this.#hasLooked = true;
    // The user's function runs apart from the round. If it throws, the attempts report that.
    Promise.resolve()
      .then(() => compare(baseUrl(), [...servers]))
      .catch(() => {});
  }
}

function compare(address: string, servers: Served[]): void {
  const url = new URL(address);
  const path = url.pathname.replace(/\/$/, '');
  const leadsTo = ({ port, prefix }: Served) => path === prefix && (!port || port === Number(url.port || 80));
  if (servers.length === 0 || !LOOPBACK.includes(url.hostname) || servers.some(leadsTo)) return;
  const places = servers.map(({ port, prefix }) => (port ? `on port ${port}` : `under ${prefix || '/'}`));
  warn(
    `callbackUrl is ${address}, but callbacks are served ${places.join(' and ')}. ` +
      'Unless a proxy forwards them, none will arrive.',
  );
}
